// A group replaces one column of cells by their exclusive sums, and puts the total below them.
fn work(column: u32) {
    let top = first_cell() + column;
    let each = (cells() + THREADS - 1u) / THREADS;
    let end = min((thread + 1u) * each, cells());
    var sum = 0u;
    for (var cell = thread * each; cell < end; cell++) {
        sum += table(top + cell * stride());
    }
    var before = sum_before(sum);
    for (var cell = thread * each; cell < end; cell++) {
        let count = table(top + cell * stride());
        set_table(top + cell * stride(), before);
        before += count;
    }
    if thread == THREADS - 1u {
        set_table(top + cells() * stride(), before);
    }
}
