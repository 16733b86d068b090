"""A training step as a program, with its work shared among threads in one of two ways.

*By rows*, each share takes its own rows through the whole network, block by block, and sums their
gradient; then each updates a part of the parameters. The gradient and the weights cross between
cores, so this suits a batch that is large beside the network.

*By units*, the batch is one block, and each share owns some units of every layer. Only activations
cross between cores. A weight's gradient is used while it is still in cache, and never stored.
"""

import os

from glassnet.compiled import formulas
from glassnet.compiled.forward import biases_of, weights_of
from glassnet.compiled.sharing import block_rows, blocks
from glassnet.kernels.matrix import Matrix, split
from glassnet.kernels.operands import Buffer
from glassnet.kernels.product import Finish
from glassnet.kernels.tape import Tape
from glassnet.training import rules
from glassnet.training.backward import Block, Job
from glassnet.training.updates import coefficients, update


def step_by_rows(
    tape: Tape, job: Job, rows: int, sums: list[Matrix], is_first: bool, is_last: bool
) -> None:
    """Add the rows' gradient to each share's `sums`, and update if they end their batch."""
    architecture = job.architecture
    tape.new_phase()
    for share, part in enumerate(split(rows, tape.shares, tape.line)):
        start, fresh = tape.allocated, is_first
        for first, count, repeats in _runs(part, block_rows(architecture, training=True)):
            tape.allocated = start
            tape.new_block(share, first, count, repeats)
            following = count if first + count * repeats < part.stop else rows - first + part.start
            ahead = range(following, following + min(len(part), block_rows(architecture, True)))
            _sum_gradient(Block(tape, job, count), sums[share].offset, fresh, ahead)
            fresh = False
        tape.allocated = tape.workspace
    if not is_last:
        return
    tape.new_phase()
    first_bias = architecture.bias_starts[0]
    for share, part in enumerate(split(architecture.length, tape.shares, tape.line)):
        tape.new_block(share)
        cuts = {*range(part.start, part.stop, 4096), part.stop}
        cuts = sorted(cuts | ({first_bias} if first_bias in part else set()))
        for start, stop in zip(cuts, cuts[1:], strict=False):
            total = sums[share].part(columns=range(start, stop))
            for other in sums[:share] + sums[share + 1 :]:
                tape.apply(formulas.ADD, [total, other.part(columns=range(start, stop))], [total])
            update(tape, architecture, job.rule, start, total)


def _runs(rows: range, most: int) -> list[tuple[int, int, int]]:
    """Like `blocks`, but the first and the last block stand alone, even if there are no rows."""
    if len(rows) <= most:
        return [(rows.start, len(rows), 1)]
    last = (len(rows) - 1) % most + 1
    return [(rows.start, most, 1), *blocks(rows[most:-last], most), (rows.stop - last, last, 1)]


def _sum_gradient(block: Block, start: int, fresh: bool, ahead: range) -> None:
    architecture = block.job.architecture
    layers = [(layer, range(units)) for layer, units in enumerate(architecture.sizes[1:])]
    prefetch = block.prefetches(ahead, 2 * len(layers))
    block.fetch()
    for layer, units in layers:
        next(prefetch)
        block.forward(layer, units)
    block.output_error()
    finish = Finish.SET if fresh else Finish.BLEND
    for layer, units in reversed(layers):
        next(prefetch)
        place = (architecture, layer, start, Buffer.WORKSPACE)
        block.bias_gradient(layer, units, biases_of(*place), finish)
        block.weight_gradient(layer, units, weights_of(*place), finish)
        if layer > 0:
            block.send_back(layer, units, block.delta[layer - 1], Finish.TIMES)


def step_by_units(tape: Tape, job: Job, rows: int) -> None:
    """A whole step, for a batch that is one block."""
    layers, shares = job.architecture.layers, range(tape.shares)
    leader = Block(tape, job, rows)
    team = [leader, *(Block(tape, job, rows, beside=leader) for _ in shares[1:])]
    owned = [
        split(a.columns, tape.shares, tape.line if a.column_step == 1 else 1) for a in leader.a[1:]
    ]
    prefetch = [block.prefetches(range(rows, 2 * rows), 2 * layers) for block in team]
    scratch = [tape.reserve(_scratch_length(job, rows)) for _ in shares]

    for layer in range(layers):
        tape.new_phase()
        for share, block in enumerate(team):
            tape.new_block(share)
            if layer == 0:
                block.fetch()
            next(prefetch[share])
            block.forward(layer, owned[layer][share])

    sent: list[Matrix] = []
    for layer in reversed(range(layers)):
        tape.new_phase()
        received, sent = sent, []
        for share, block in enumerate(team):
            tape.new_block(share)
            units = owned[layer][share]
            if layer == layers - 1:
                block.output_error(tally=share == 0)
            elif received:
                _finish_delta(tape, block.delta[layer], received, units)
            next(prefetch[share])
            groups = _groups(units, job, layer, rows)
            back = None
            if layer > 0 and tape.shares == 1 and len(groups) == 1:
                block.send_back(layer, units, block.delta[layer - 1], Finish.TIMES)
            elif layer > 0 and groups:
                sent.append(back := block.new_like(layer))
            for group in groups:
                if back is not None:
                    finish = Finish.SET if group is groups[0] else Finish.BLEND
                    block.send_back(layer, group, back, finish)
                _step_weights(block, layer, group, scratch[share])
            _step_biases(block, layer, units, scratch[share])


def _finish_delta(tape: Tape, delta: Matrix, parts: list[Matrix], units: range) -> None:
    """BP2 for some units, from each share's part of Wᵀδ."""
    delta, total, *others = (matrix.part(columns=units) for matrix in [delta, *parts])
    for other in others:
        tape.apply(formulas.ADD, [total, other], [total])
    tape.apply(formulas.MULTIPLY, [total, delta], [delta])


def _group_size(inputs: int, rows: int) -> int:
    """How many units' weights to step together."""
    least = 6 if rows < 16 else int(os.environ.get("GROUP", 48))
    return max(least, int(os.environ.get("GSIZE", 4096)) // inputs // 24 * 24)


def _groups(units: range, job: Job, layer: int, rows: int) -> list[range]:
    size = _group_size(job.architecture.sizes[layer], rows)
    return [units[start : start + size] for start in range(0, len(units), size)]


def _scratch_length(job: Job, rows: int) -> int:
    sizes = job.architecture.sizes
    return max(
        max(units, inputs * min(units, _group_size(inputs, rows)))
        for inputs, units in zip(sizes, sizes[1:], strict=False)
    )


def _step_weights(block: Block, layer: int, units: range, scratch: Matrix) -> None:
    job = block.job
    w = weights_of(job.architecture, layer).part(rows=units)
    if job.rule is rules.descend:
        block.weight_gradient(layer, units, w, Finish.BLEND, coefficients(job.rule, False)[0])
    else:
        g = w._replace(buffer=scratch.buffer, offset=scratch.offset)
        block.weight_gradient(layer, units, g, Finish.SET)
        update(block.tape, job.architecture, job.rule, w.offset, g.flat())


def _step_biases(block: Block, layer: int, units: range, scratch: Matrix) -> None:
    job = block.job
    b = biases_of(job.architecture, layer).part(columns=units)
    if job.rule is rules.descend:
        block.bias_gradient(layer, units, b, Finish.BLEND, coefficients(job.rule, True)[0])
    else:
        g = b._replace(buffer=scratch.buffer, offset=scratch.offset)
        block.bias_gradient(layer, units, g, Finish.SET)
        update(block.tape, job.architecture, job.rule, b.offset, g.flat())
