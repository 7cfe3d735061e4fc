"""A small working plugin of each kind. A new package starts with a copy of one."""
