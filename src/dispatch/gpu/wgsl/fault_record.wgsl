struct Fault {
    claimed: atomic<u32>,
    ticket: u32,
    cause: u32,
    logged: atomic<u32>,
    index: array<i64, AXES>,
    at: array<i64, AXES>,
    log: array<u64, LOG_WORDS>,
}
