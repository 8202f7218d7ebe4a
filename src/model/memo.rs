//! Keeps one value of each type, so that analyses can be cached without their owner knowing them.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Memo(RefCell<FxHashMap<TypeId, Rc<dyn Any>>>);

/// A clone is about to be changed, so it starts with nothing remembered.
impl Clone for Memo {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Memo {
    pub fn get<T: 'static>(&self) -> Option<Rc<T>> {
        self.0.borrow().get(&TypeId::of::<T>())?.clone().downcast().ok()
    }

    /// Replaces any earlier value of this type.
    pub fn keep<T: 'static>(&self, value: T) -> Rc<T> {
        let value = Rc::new(value);
        self.0.borrow_mut().insert(TypeId::of::<T>(), value.clone());
        value
    }

    pub fn get_or_make<T: 'static>(&self, make: impl FnOnce() -> T) -> Rc<T> {
        self.get().unwrap_or_else(|| self.keep(make()))
    }
}
