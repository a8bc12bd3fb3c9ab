// Leaks as Rust programs do: a cycle of Rc, mem::forget and Box::leak.
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Mutex;

struct Peer {
    other: RefCell<Option<Rc<Peer>>>,
    _name: String,
}

static KEPT: Mutex<BTreeMap<usize, String>> = Mutex::new(BTreeMap::new());

fn work(number: usize) {
    let peer = |other| Rc::new(Peer { other: RefCell::new(other), _name: "x".repeat(number + 1) });
    let one = peer(None);
    let two = peer(Some(one.clone()));
    if number % 3 == 1 {
        *one.other.borrow_mut() = Some(two);
    }
    std::mem::forget(vec![number.to_string(); 4]);
    Box::leak(Box::new([number; 9]));
    KEPT.lock().unwrap().insert(number, number.to_string());
}

fn main() {
    std::thread::spawn(|| (0..100).for_each(work)).join().unwrap();
}
