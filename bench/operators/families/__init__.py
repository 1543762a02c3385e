"""The cases of each family of operators, over the kinds of shape and the types that occur."""
