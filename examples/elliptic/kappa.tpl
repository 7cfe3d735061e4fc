{% for value in kappa -%}
{{ value }}
{% endfor %}
