"""A table model's encoding as C99."""

from collections.abc import Iterator

from glassnet.formats import c_layers, c_text
from glassnet.formats.table_front import curve_of, spellings
from glassnet.tabular.encoding import Encoding

_QUANTITY = """
/* A quantity's inputs are straight between its knots, and flat beyond them. */
static void encode_quantity(double value, double period, double fill, const double *knots,
                            long count, const double *shape, long width, double *inputs)
{
    long k = 0;
    if (period > 0) value -= period * floor(value / period);
    if (isnan(value)) value = fill;
    while (k + 1 < count && value >= knots[k + 1]) k++;
    for (long j = 0; j < width; j++) {
        inputs[j] = shape[k * width + j];
        if (k + 1 < count && value > knots[k])
            inputs[j] += (shape[(k + 1) * width + j] - inputs[j])
                         * ((value - knots[k]) / (knots[k + 1] - knots[k]));
    }
}
"""
_CATEGORIES = """
struct spelling { const char *text; long place; };

/* A label that is not listed leaves every input at 0, which is their average. */
static void encode_label(const char *label, const struct spelling *known, long count,
                         const double *shares, long width, double *inputs)
{
    long place = -1;
    for (long i = 0; i < count && place < 0; i++) {
        const char *a = label ? label : "", *b = known[i].text;
        while (*a && *a == *b) a++, b++;
        if (*a == *b) place = known[i].place;
    }
    for (long j = 0; j < width; j++) inputs[j] = place < 0 ? 0 : (j == place) - shares[j];
}
"""


def columns(encoding: Encoding) -> tuple[list[str], list[str]]:
    """The names of the entries of `numbers`, and of `labels`."""
    numbers = [name for name, kind in encoding.kinds.items() if kind != "text"]
    return numbers, [name for name in encoding.kinds if name not in numbers]


def encode(encoding: Encoding) -> Iterator[str]:
    """The tables, and `static void encode(numbers, labels, inputs)`."""
    (numbers, labels), spans, calls = columns(encoding), iter(encoding.spans), []
    for i, quantity in enumerate(encoding.quantities):
        (unit, shift, period, shape), span = curve_of(quantity), next(spans)
        yield from c_layers.array(f"knots_{i}", quantity.knots)
        yield from c_layers.array(f"shape_{i}", shape)
        raw = f"numbers[{numbers.index(quantity.column)}]"
        calls.append(
            f"encode_quantity({raw} / {unit} + {shift}, {period}, {quantity.fill!r}, knots_{i}, "
            f"{len(shape)}, shape_{i}, {shape.shape[1]}, inputs + {span.start});"
        )
        if quantity.flags_gaps:
            calls.append(f"inputs[{span.stop - 1}] = isnan({raw}) ? 1 : 0;")
    yield _QUANTITY * bool(numbers) + _CATEGORIES * bool(labels)
    for i, categories in enumerate(encoding.categories):
        known, span = spellings(categories), next(spans)
        yield f"\nstatic const struct spelling spellings_{i}[] = {{\n"
        yield from (f"    {{{c_text.string_literal(text)}, {k}}},\n" for text, k in known.items())
        yield "};\n"
        yield from c_layers.array(f"shares_{i}", categories.shares)
        calls.append(
            f"encode_label(labels[{labels.index(categories.column)}], spellings_{i}, {len(known)}, "
            f"shares_{i}, {len(categories.labels)}, inputs + {span.start});"
        )
    yield "\nstatic void encode(const double *numbers, const char *const *labels, double *inputs)\n"
    yield "{\n    (void)numbers;\n    (void)labels;\n    inputs[0] = 0;\n"
    yield from (f"    {call}\n" for call in calls)
    yield "}\n"
