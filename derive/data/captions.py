"""The words that caption a row of totals or other statistics."""

import re
from functools import cache
from typing import NamedTuple

LONGEST_CAPTION = 50
# For each statistic: the words that name nothing else, and those that may be a name or a category.
_WORDS = {
    "sum": (
        "total, totals, totale, totales, totaal, subtotal, sum, summe, suma, summa, somme, somma, gesamt, "
        "gesamtsumme, razem, итого, всего, 合计, 合計, σ, ∑",
        "soma, som, totalt, insgesamt, toplam, celkem, yhteensä, сумма, 总计, 합계",
    ),
    "mean": (
        "mean, mittelwert, promedio, gemiddelde, medelvärde, keskiarvo, průměr, среднее, 平均值, 平均値",
        "average, avg, durchschnitt, moyenne, media, média, średnia, ortalama, mittel, 平均, 평균",
    ),
    "median": (
        "median, médiane, mediana, mediaan, medián, mediaani, medyan, медиана, 中位数, 中央値, 중앙값",
        "med, mdn, q2, 50%",
    ),
    "minimum": (
        "minimum, mínimo, minimo, минимум, 最小值, 最小値, 최솟값",
        "min, mín, minimi, lowest, smallest, мин, 最小",
    ),
    "maximum": (
        "maximum, máximo, maksimum, максимум, 最大值, 最大値, 최댓값",
        "max, máx, maximo, massimo, maks, maksimi, highest, largest, макс, 最大",
    ),
    "count": (
        "count, anzahl, effectif, recuento, conteggio, contagem, aantal, количество, 计数, 個数, 개수",
        "n, number, nombre, cuenta, antal, liczba, počet, observations, sample size",
    ),
    "deviation": (
        "standard deviation, std dev, std deviation, st dev, stdev, stddev, stdev s, stdev p, stdevp, "
        "standardabweichung, stabw, écart type, ecart type, ecartype, desviación estándar, desvest, "
        "desviación típica, deviazione standard, dev st, desvio padrão, desvpad, standaarddeviatie, "
        "standaardafwijking, standardavvikelse, odchylenie standardowe, standart sapma, "
        "стандартное отклонение, 标准差, 標準偏差, 표준편차",
        "std, sd, s d, s, sigma, deviation",
    ),
    "variance": (
        "variance, varianz, varianza, variância, variantie, varians, wariancja, дисперсия, 方差, 分散, 분산",
        "var, s²",
    ),
    "error": ("standard error, std err, std error, stderr, standardfehler", "se, sem"),
    "range": ("spannweite, étendue, размах", "range, rango, spread"),
    "mode": ("modalwert", "mode, modus, moda, мода"),
    "quartile": (
        "quartile, lower quartile, upper quartile, first quartile, third quartile, 1st qu, 3rd qu",
        "q1, q3, 25%, 75%, quartil, cuartil",
    ),
    "other": ("iqr, interquartile range, skewness, kurtosis, correlation, sum of squares", "skew"),
}
_CERTAIN = {word: name for name, (certain, _) in _WORDS.items() for word in certain.split(", ")}
_POSSIBLE = _CERTAIN | {word: name for name, (_, possible) in _WORDS.items() for word in possible.split(", ")}
# Totals are sought on every row. Short words would be found in every file, and slow its reading down.
_TOTALS = _WORDS["sum"][0].split(", ")
_STEMS = [word for word in _TOTALS if not any(other in word for other in _TOTALS if other != word)]


class Caption(NamedTuple):
    text: str
    statistic: str
    is_certain: bool
    """Whether the cell is just a word that names nothing else."""


def caption_in(cell: str) -> Caption | None:
    if len(cell) >= LONGEST_CAPTION:
        return None
    words = " ".join(re.findall(r"[\w%∑]+", cell.casefold().replace("_", " ")))
    found = _any_word().search(words)
    if not found:
        return None
    whole = words.removeprefix("grand ").removeprefix("sub ")
    return Caption(cell.strip(), _POSSIBLE[found[0]], whole in _CERTAIN)


def may_hold_total(text: str) -> bool:
    """A quick test of many cells at once."""
    lowered = text.lower()
    return any(stem in lowered for stem in _STEMS)


def totals_among(cells: set[str]) -> set[str]:
    """The cells that could be the caption of a total."""
    if not may_hold_total("\n".join(cells)):
        return set()
    return {cell for cell in cells if may_hold_total(cell) and caption_in(cell)}


@cache
def _any_word() -> re.Pattern[str]:
    longest_first = sorted(_POSSIBLE, key=len, reverse=True)
    return re.compile(rf"(?<!\S)(?:{'|'.join(longest_first)})(?!\S)")
