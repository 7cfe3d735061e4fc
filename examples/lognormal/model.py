"""The field is measured directly: the model is nonlinear only through the prior's exponential."""


def forward(field):
    return {"u": field}
