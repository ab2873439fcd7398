"""Tables in the terminal."""

import pandas as pd


def print_table(table: pd.DataFrame, digits: int = 2) -> None:
    print(table.to_string(index=False, na_rep="", float_format=f"{{:.{digits}f}}".format))
