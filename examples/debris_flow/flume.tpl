m_crit = {{ m_crit }}
kref = {{ kref }}
mu = {{ mu }}
phi = {{ phi }}
alpha_c = {{ alpha_c }}
dx = 0.5
