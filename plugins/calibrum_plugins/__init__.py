"""The built-in algorithms. Each subpackage registers itself as any other package would."""
