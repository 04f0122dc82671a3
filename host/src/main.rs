use std::thread;
use std::time::Duration;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const RETURN_MEMORY_EVERY: Duration = Duration::from_millis(500);

fn main() -> std::process::ExitCode {
    // While it is busy the allocator returns nothing by itself, and a long run would creep to twice what it uses.
    thread::spawn(|| {
        loop {
            thread::sleep(RETURN_MEMORY_EVERY);
            mimalloc::collect(true);
        }
    });
    lontra::cli::main()
}
