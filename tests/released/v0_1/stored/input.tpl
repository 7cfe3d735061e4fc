{{ rate }}
