conductivity     = {{ K }}    # m/d
specific_storage = {{ Ss }}   # 1/m
thickness        = 7          # m
rate             = 788        # m3/d
distances        = 30 90      # m
first_time       = 0.1        # min
last_time        = 1000       # min
steps            = 200        # evenly spaced in log time
