"""Jobs that drive the layers below: translating files, reporting and evaluating."""
