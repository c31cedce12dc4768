"""The compiled loops. Only `edusift.scoring.native` imports them, and only to compile them."""
