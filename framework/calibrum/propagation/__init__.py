"""The stage that runs a design and analyses the outputs."""
