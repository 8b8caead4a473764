//! Refuses a script large blocks of memory once its time is up.
//!
//! QuickJS asks whether to stop only once in 10,000 steps, and one step can copy many megabytes. Nearly every
//! such step allocates, and so ends here. The loop around it is then quick, and is interrupted.

use std::ptr::null_mut;

use rquickjs::allocator::{Allocator, RustAllocator};

/// Smaller blocks are always given, since the engine needs some to report that it was stopped.
const LARGE: usize = 16 << 10;

pub(super) struct UntilStopped<F>(pub(super) F);

impl<F: Fn() -> bool> UntilStopped<F> {
    fn refuses(&self, size: usize) -> bool {
        size >= LARGE && self.0()
    }
}

// SAFETY: every block is `RustAllocator`'s and goes back to it. A null pointer is how the trait says no.
#[expect(unsafe_code, reason = "rquickjs has no other way to stop a script between its own checks")]
unsafe impl<F: Fn() -> bool> Allocator for UntilStopped<F> {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        if self.refuses(size) { null_mut() } else { RustAllocator.alloc(size) }
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        let is_refused = count.checked_mul(size).is_none_or(|total| self.refuses(total));
        if is_refused { null_mut() } else { RustAllocator.calloc(count, size) }
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        // SAFETY: the caller's promise is the one that `RustAllocator` asks for.
        unsafe { RustAllocator.dealloc(block) }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        // SAFETY: as above.
        if self.refuses(size) { null_mut() } else { unsafe { RustAllocator.realloc(block, size) } }
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        // SAFETY: as above.
        unsafe { RustAllocator::usable_size(block) }
    }
}
