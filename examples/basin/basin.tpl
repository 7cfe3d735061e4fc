top1 = {{ top1 }}
bottom1 = {{ bottom1 }}
top2 = {{ top2 }}
bottom2 = {{ bottom2 }}
bedrock = {{ bedrock }}
q_s = {{ q_s }}
shift = {{ shift }}
