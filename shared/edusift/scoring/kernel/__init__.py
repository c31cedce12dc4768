"""The compiled loops. They are imported only to be compiled; `edusift.scoring.native` runs them."""
