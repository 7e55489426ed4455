"""What a model keeps for a column of vectors: each distinct one, and the axes that the tree sees.

A vector is kept as its direction, in 16-bit fixed point: its *code*. Sums of products of codes are
whole numbers, and so are the same to the last bit in any order and on any machine. A code's hash is
its *key*, a number from 1 to 2 that the tree holds like any other. That is how a leaf finds its
vector, with nothing to renumber when trees are joined.
"""

import base64
import hashlib
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import Floats, Ints
from cobweb.engine.arrays import mix_bits, slices
from cobweb.privacy.sharing import LEAST_ROWS, Mask
from cobweb.support.validation import real, whole

Codes = NDArray[np.int16]  # [vector, dimension]
Texts = NDArray[np.object_]  # each a str, or None

UNIT = 2**15 - 1  # the length of a code
MAX_AXES = 64
BLOCK_WEIGHT = 3.0  # the axes together weigh as so many ordinary columns
SAMPLE_VECTORS = 4096  # to which the axes are fitted
_OVERSAMPLING = 16  # further directions, which help the first ones to settle
_POWER_ITERATIONS = 6
_LEAST_VARIANCE = 1e-8  # below this, an axis would only follow the codes' rounding
_NUMBERS_AT_ONCE = 1 << 17


def blocks_of(matrix: NDArray[Any]) -> list[slice]:
    """Runs of a matrix's rows that are small enough to work on in the cache."""
    step = max(_NUMBERS_AT_ONCE // max(matrix.shape[1], 1), 1)
    return slices(len(matrix), step)


def _codes_of(units: NDArray[Any]) -> Codes:
    return np.asarray(np.rint(units * UNIT), np.int16)


def keys_of(codes: Codes) -> Floats:
    """A hash of each code, as a float from 1 to 2. Two of those differ by an exact amount."""
    salts = mix_bits(np.arange(codes.shape[1], dtype=np.int64)).view(np.int64) | 1
    hashes = np.empty(len(codes), np.int64)
    for block in blocks_of(codes):
        hashes[block] = codes[block].astype(np.int64) @ salts
    return _as_keys(hashes)


def keys_of_texts(texts: Texts) -> Floats:
    """The same for vectors that stand for texts, with NaN for None."""
    digests = [hashlib.blake2b((text or "").encode(), digest_size=8).digest() for text in texts]
    hashes = np.frombuffer(b"".join(digests), "<i8").astype(np.int64)
    return np.where([text is None for text in texts], np.nan, _as_keys(hashes))


def _as_keys(hashes: Ints) -> Floats:
    return np.asarray(1 + (mix_bits(hashes) >> np.uint64(12)) / 2**52)


class Directions(NamedTuple):
    """The cells of a column of vectors."""

    keys: Floats  # NaN for a missing cell
    codes: Codes  # zeros for a missing cell
    texts: Texts | None = None  # that the vectors stand for, in a column read by its meaning

    @classmethod
    def of(cls, vectors: NDArray[Any], is_known: NDArray[np.bool]) -> Self:
        """From [known cell, dimension]. Each vector must be finite, and not all zeros."""
        places = np.flatnonzero(is_known)
        codes = np.zeros((len(is_known), vectors.shape[1]), np.int16)
        for block in blocks_of(vectors):
            some = vectors[block].astype(np.float64)
            _, exponents = np.frexp(np.abs(some).max(axis=1, keepdims=True))
            # In single precision, a vector is the same after it has been through a text file.
            some = np.ldexp(some, -exponents).astype(np.float32).astype(np.float64)
            some /= np.sqrt(np.einsum("ij,ij->i", some, some))[:, None]
            codes[places[block]] = _codes_of(some)
        return cls(np.where(is_known, keys_of(codes), np.nan), codes)

    @property
    def units(self) -> NDArray[np.float32]:
        """[cell, dimension]: vectors of length 1, or zeros for a missing cell."""
        return np.multiply(self.codes, np.float32(1 / UNIT), dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Axes:
    """The principal axes of some unit vectors.

    Attributes
    ----------
    centre : ndarray of shape (dimensions,)
        The vectors' mean, times `UNIT`, and rounded by about as much as a few rows would move it.
    basis : ndarray of shape (axes, dimensions)
        Orthogonal codes. Where the vectors span fewer directions, the last are zeros.
    variances : ndarray of shape (axes,)
        Of the vectors along each.
    spread : float
        Their variance in all directions together, of which the axes hold only a part.
    is_shareable : ndarray of shape (axes,)
        Whether each rests on enough rows to be passed on. One that does not may point at a row.
    fitted_at : int
        The rows that the tree had learned.

    References
    ----------
    Halko, Martinsson and Tropp (2011), "Finding structure with randomness", SIAM Review 53(2).
    """

    centre: Codes
    basis: Codes
    variances: Floats
    spread: float
    is_shareable: Mask
    fitted_at: int = 0

    @classmethod
    def unfitted(cls, length: int) -> Self:
        """For a stream's first rows: the dimensions are dealt out among the axes in turn."""
        n_axes = min(length, MAX_AXES)
        is_dealt = np.equal.outer(np.arange(n_axes), np.arange(length) % n_axes)
        basis = _codes_of(is_dealt / np.sqrt(is_dealt.sum(axis=1, keepdims=True)))
        variances = np.full(n_axes, 1 / length)
        return cls(np.zeros(length, np.int16), basis, variances, 1.0, np.ones(n_axes, bool))

    @classmethod
    def fitted(cls, codes: Codes, counts: Floats, learned: int) -> Self:
        """Fit axes to vectors that stand for so many rows each, by subspace iteration."""
        length = codes.shape[1]
        if not len(codes):
            return cls.unfitted(length)
        shares = counts / counts.sum()
        mean = np.rint(shares @ codes).astype(np.int16)
        centred = codes.astype(np.float32) - mean
        centred *= np.sqrt(shares)[:, None] / UNIT
        width = min(length, MAX_AXES + _OVERSAMPLING)
        subspace = np.random.default_rng(0).standard_normal((length, width), np.float32)
        for _ in range(_POWER_ITERATIONS):
            subspace, _ = np.linalg.qr(centred.T @ (centred @ subspace))
        within = (centred @ subspace).astype(np.float64)
        ascending, rotation = np.linalg.eigh(within.T @ within)
        variances = ascending[::-1][:MAX_AXES]
        is_real = variances > _LEAST_VARIANCE
        if not is_real.any():
            return cls.unfitted(length)
        basis = (subspace @ rotation).T[::-1][:MAX_AXES] * is_real[:, None]
        spread = float(np.square(centred).sum(dtype=np.float64))
        # The rows among which an axis's variance is shared, counted as Kish counts a sample's.
        parts = np.square(within @ rotation[:, ::-1][:, :MAX_AXES])
        is_shareable = variances**2 >= LEAST_ROWS * (np.square(parts).T @ (1 / counts))
        # From the exact mean and most groups' means, subtraction would give the few rows left.
        step = max(np.sqrt(12 * spread / length) * LEAST_ROWS / counts.sum(), 1 / UNIT)
        centre = _codes_of((np.rint(mean / UNIT / step) * step).clip(-1, 1))
        return cls(centre, _codes_of(basis), variances * is_real, spread, is_shareable, learned)

    def shared(self, rows: float, means: Floats) -> Self:
        """Without the directions that a few of so many rows would be known by.

        Axes with no more variance than a few rows have would together span those very rows. Of
        that space, only the part is kept in which the groups' `means` lie, as [group, axis].
        """
        basis = self.basis * self.is_shareable[:, None]
        is_weak = self.is_shareable & (self.variances * rows < LEAST_ROWS * self.spread)
        spanning = means[:, is_weak]
        basis[is_weak] = np.rint(np.linalg.pinv(spanning, 1e-6) @ spanning @ basis[is_weak])
        return replace(self, centre=self.centre * basis.any(), basis=basis)

    @property
    def shares(self) -> list[float]:
        """Each axis's part of its column's weight.

        The tree measures each number by its own variance. Weights in proportion to the variances
        undo that, so that all the axes have one scale and distances are those between directions.
        """
        return list((BLOCK_WEIGHT * self.variances / self.variances.sum()).tolist())

    def coordinates(self, directions: Directions) -> Floats:
        """[cell, axis], measured from the centre; NaN for a missing cell."""
        basis = self.basis.T.astype(np.float64)
        products = np.empty((len(directions.codes), len(self.basis)))
        for block in blocks_of(directions.codes):
            products[block] = directions.codes[block].astype(np.float64) @ basis
        products -= self.centre @ basis
        products[np.isnan(directions.keys)] = np.nan
        return products / UNIT**2

    def vectors_at(self, coordinates: Floats) -> Floats:
        """Invert `coordinates`, but for what lies off the axes."""
        return np.asarray((self.centre + coordinates @ self.basis) / UNIT)

    def projections(self, coordinates: Floats) -> Floats:
        """The same, but measured from zero. A vector that lies off the axes is then short."""
        return np.asarray(coordinates + self.basis / UNIT @ self.centre / UNIT)

    def coordinates_at(self, vectors: Floats) -> Floats:
        """Invert `vectors_at`."""
        return np.asarray((vectors - self.centre / UNIT) @ self.basis.T / UNIT)

    def to_json(self) -> dict[str, Any]:
        codes = np.vstack([self.centre, self.basis]).astype("<i2")
        return {
            "codes": base64.b64encode(codes.tobytes()).decode(),
            "variances": self.variances.tolist(),
            "spread": self.spread,
            "unshareable": np.flatnonzero(~self.is_shareable).tolist(),
            "fitted_at": self.fitted_at,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any], length: int) -> Self:
        """Invert `to_json`, for vectors of this length, and check it all."""
        n_axes = min(length, MAX_AXES)
        codes = np.frombuffer(base64.b64decode(data["codes"], validate=True), "<i2")
        codes = codes.astype(np.int16).reshape(1 + n_axes, length)
        variances = np.array([real("an axis's variance", v, 0, 2) for v in data["variances"]])
        if len(variances) != n_axes or not variances.any():
            raise ValueError("a column of vectors lacks the variances of its axes")
        spread = real("the vectors' spread", data["spread"], _LEAST_VARIANCE / 2, 2)
        fitted_at = whole("when the axes were fitted", data["fitted_at"], 0, 2**62)
        is_shareable = ~np.isin(np.arange(n_axes), data["unshareable"])
        return cls(codes[0], codes[1:], variances, spread, is_shareable, fitted_at)


class VectorStore:
    """Distinct vectors, found by their keys."""

    def __init__(self, length: int) -> None:
        self._codes = np.empty((0, length), np.int16)  # with room to spare
        self._places: dict[float, int] = {}
        self.texts: dict[float, str] = {}  # by key, if the vectors stand for texts

    def __len__(self) -> int:
        return len(self._places)

    @property
    def keys(self) -> Floats:
        """Ascending. The first few are a fair sample, in whatever order the vectors came."""
        return np.sort(np.fromiter(self._places, np.float64, len(self)))

    @property
    def codes(self) -> Codes:
        """By place. A vector keeps its place for as long as the store lasts."""
        return self._codes[: len(self)]

    def places(self, keys: Floats) -> Ints:
        """Where each key's vector is, or -1."""
        return np.fromiter(map(self._places.get, keys.tolist(), repeat(-1)), np.int64, len(keys))

    def get(self, keys: Floats) -> Directions:
        """The vectors that have these keys. One that is not here is missing."""
        places = self.places(keys)
        if not len(self):
            codes = np.zeros((len(keys), self._codes.shape[1]), np.int16)
        else:
            codes = self._codes[places]
            codes[places < 0] = 0
        texts = np.array(list(map(self.texts.get, keys.tolist())), object) if self.texts else None
        return Directions(np.where(places < 0, np.nan, keys), codes, texts)

    def add(self, directions: Directions) -> None:
        """Keep those of these vectors that are new."""
        keys, firsts = np.unique(directions.keys, return_index=True)
        is_new = (self.places(keys) < 0) & ~np.isnan(keys)
        start = len(self)
        end = start + int(is_new.sum())
        if end > len(self._codes):
            longer = np.empty((max(end, start * 3 // 2), self._codes.shape[1]), np.int16)
            longer[:start] = self._codes[:start]
            self._codes = longer
        self._codes[start:end] = directions.codes[firsts[is_new]]
        if directions.texts is not None:
            texts = directions.texts[firsts[is_new]]
            self.texts.update(zip(keys[is_new].tolist(), texts, strict=True))
        self._places.update(zip(keys[is_new].tolist(), range(start, end), strict=True))


class Vectors:
    """A column's axes, the vectors that the tree has learned, and those that it is about to.

    A copy of a schema, such as groups hold, has only the axes.
    """

    def __init__(self, axes: Axes) -> None:
        self.axes = axes
        self.length = len(axes.centre)
        self.learned = VectorStore(self.length)
        self.arriving = VectorStore(self.length)

    @property
    def bytes_each(self) -> int:
        """About what the store takes for a vector: its code, and its key in a dict."""
        return 2 * self.length + 100

    def expect(self, directions: Directions | None) -> None:
        """Hold the vectors of rows that have been encoded, in place of any earlier such."""
        self.arriving = VectorStore(self.length)
        if directions is not None:
            self.arriving.add(directions)

    def learn(self, keys: Floats) -> Directions:
        """Keep the arriving vectors that have these keys, and return them."""
        directions = self.arriving.get(keys)
        self.learned.add(directions)
        return directions

    def keep_only(self, keys: Floats) -> None:
        """Let go of all other learned vectors."""
        if np.isin(self.learned.keys, keys).all():
            return
        kept = VectorStore(self.length)
        kept.add(self.learned.get(keys))
        self.learned = kept

    def fitted_axes(self, keys: Floats, counts: Floats, learned_rows: int) -> Axes:
        """Axes for the learned vectors, of which so many rows have these keys.

        Any other vector stands for one row, which a cap has pooled. Of many vectors, a priority
        sample is taken (Duffield, Lund and Thorup, 2007), with the keys as its random numbers.
        """
        own = self.learned.keys
        is_own = np.isin(keys, own)
        rows = np.bincount(np.searchsorted(own, keys[is_own]), counts[is_own], len(own)).clip(1)
        ranks = (own - 1) / rows
        if len(own) > SAMPLE_VECTORS:
            threshold = np.partition(ranks, SAMPLE_VECTORS)[SAMPLE_VECTORS]
            own = own[ranks < threshold]
            rows = rows[ranks < threshold].clip(1 / threshold)
        return Axes.fitted(self.learned.get(own).codes, rows, learned_rows)
