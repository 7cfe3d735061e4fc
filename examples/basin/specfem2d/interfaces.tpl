# Interfaces from the bottom up: the base, the bedrock's top, the middle of the fill, the surface
4
2
-1200 0
1200 0
{% for share in (1, 0.5) -%}
25
{% for x in range(-1200, 1201, 100) -%}
{{ x }} {{ 1000 - share * (20 + 180 * (1 - ([x | abs, 950] | min / 1000) ** 2) + shift) }}
{% endfor -%}
{% endfor -%}
2
-1200 1000
1200 1000
# Elements in each layer
3
1
2
