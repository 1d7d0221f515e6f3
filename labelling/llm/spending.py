"""Counting tokens and money, and keeping under a cap with many requests in flight."""

import math
from threading import Condition
from typing import NamedTuple

from labelcurve.engine.errors import InputError


class Tokens(NamedTuple):
    read: int = 0
    written: int = 0


class Spending:
    def __init__(
        self, input_price: float | None, output_price: float | None, cap: float | None
    ) -> None:
        """Prices are for a million tokens."""
        given = [value for value in (input_price, output_price, cap) if value is not None]
        if not all(0 <= value < math.inf for value in given):
            raise InputError("Prices and --max-cost are numbers from 0 up.")
        if given and None in (input_price, output_price):
            raise InputError("A cost needs both --input-price and --output-price.")
        self.is_priced, self.cap = bool(given), math.inf if cap is None else cap
        self.used = Tokens()
        self._prices = (input_price or 0, output_price or 0)
        self._in_flight: list[float] = []
        self._changed = Condition()

    def cost(self, tokens: Tokens) -> float:
        return (tokens.read * self._prices[0] + tokens.written * self._prices[1]) / 1e6

    def reserve(self, most: Tokens) -> bool:
        """False if a request might pass the cap even once the others are back."""
        with self._changed:
            while self.cost(self.used) + sum(self._in_flight) + self.cost(most) > self.cap:
                if not self._in_flight:
                    return False
                self._changed.wait()
            self._in_flight.append(self.cost(most))
            return True

    def settle(self, reserved: Tokens, used: Tokens) -> None:
        with self._changed:
            self._in_flight.remove(self.cost(reserved))
            self.used = Tokens(self.used.read + used.read, self.used.written + used.written)
            self._changed.notify_all()
