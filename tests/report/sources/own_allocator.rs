// Stands in for the crate: its memory comes from mmap. The test appends the recipe's lines.
mod mimalloc {
    use std::alloc::{GlobalAlloc, Layout};
    extern "C" {
        fn mmap(at: *mut u8, bytes: usize, access: i32, flags: i32, file: i32, from: i64) -> *mut u8;
    }
    const READ_WRITE: i32 = 3;
    const PRIVATE_ANONYMOUS: i32 = 0x22;
    pub struct MiMalloc;
    unsafe impl GlobalAlloc for MiMalloc {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            mmap(std::ptr::null_mut(), layout.size(), READ_WRITE, PRIVATE_ANONYMOUS, -1, 0)
        }
        unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
    }
}

#[inline(never)]
fn load() -> Vec<u8> {
    vec![1; 1 << 20]
}

fn main() {
    let blocks: Vec<_> = (0..64).map(|_| load()).collect();
    println!("{:p}", blocks.as_ptr());
    std::mem::forget(blocks);
}
