"""A design that was made elsewhere."""

import numpy as np

from calibrum import Array, Design, InputError, Prior, StudyPath, TableLayout, read_table


class FromFile(Design, TableLayout):
    """The rows of a table. With no surrogate, statistics weigh them equally, whatever the prior."""

    file: StudyPath
    """A table with a column named after each uncertain input of the model."""

    def points(self, prior: Prior, rng: np.random.Generator) -> Array:
        table = read_table(self.file, self)
        points = np.column_stack([table.column(name) for name in prior.names])
        low, high = prior.quantiles([0, 1])
        # A bound such as pi comes back from a file rounded, and may be just outside.
        slack = np.where(np.isfinite(high - low) & ~prior.logarithmic, 1e-5 * (high - low), 0)
        inside = (points >= low - slack) & (points <= high + slack)
        if (outside := np.argwhere(~(inside & np.isfinite(prior.to_scaled(points))))).size:
            row, axis = outside[0]
            found = "empty" if np.isnan(points[row, axis]) else f"{points[row, axis]:g}"
            raise InputError(
                f"{self.file}, line {table.lines[row]}: {prior.names[axis]} is {found}; its prior "
                f"expects a number from {low[axis]:g} to {high[axis]:g}"
            )
        if (broken := np.flatnonzero(~prior.admits(points))).size:
            raise InputError(
                f"{self.file}, line {table.lines[broken[0]]}: this point breaks a constraint"
            )
        if not len(points):
            raise InputError(f"{self.file} has no rows")
        return points
