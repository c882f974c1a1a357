"""Field types that the API's routes share."""

from typing import Annotated

from fastapi import Query
from pydantic import Field

MAX_PAGE_SIZE = 1000
DEFAULT_PAGE_SIZE = 200

PageSize = Annotated[int, Query(ge=1, le=MAX_PAGE_SIZE, description="Items per page.")]
Money = Annotated[str, Field(pattern=r"^-?[0-9]{1,12}(\.[0-9]{1,4})?$", examples=["1.79"])]
CurrencyCode = Annotated[str, Field(description="ISO 4217.", examples=["USD"])]
