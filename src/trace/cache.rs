//! The one cache of analyses: least recently used (LRU), with a budget in bytes.
//!
//! An entry is found by its key and by the type of its value, so the cache knows no analysis. Each entry names the
//! [`Inputs`] that it was made from. When the trace changes, the entries whose inputs stayed the same move on to the new
//! trace, and the others are freed.

use std::any::{Any, TypeId};
use std::cell::{Cell, OnceCell, RefCell};
use std::convert::Infallible;
use std::rc::Rc;

use async_lock::Mutex;

use crate::changes::Changes;
use crate::{Inputs, Trace};

/// The budget of a small trace. A large trace has large analyses, so each of its events adds to it.
const LEAST_BUDGET: usize = 128 << 20;
const BUDGET_PER_EVENT: usize = 16;
/// Each entry is charged this on top of its size, which keeps their number low enough to search in a line.
const CHARGE_PER_ENTRY: usize = 16 << 10;

/// A value that can be cached.
pub trait Footprint: 'static {
    /// Roughly the memory that dropping it would free. What it shares with a run or another entry does not count.
    fn bytes(&self) -> usize;
}

/// The footprint of a list whose items own no memory.
impl<T: Copy + 'static> Footprint for Vec<T> {
    fn bytes(&self) -> usize {
        size_of_val(&self[..])
    }
}

pub struct AnalysisCache {
    /// The least recently used comes first.
    entries: RefCell<Vec<Entry>>,
    budget: Cell<usize>,
}

struct Entry {
    slot: Rc<dyn AnySlot>,
    /// The type of `slot`.
    kind: TypeId,
    inputs: Inputs,
    bytes: usize,
    /// Some values grow as they are used, as a table gains indexes, so a use has them measured again.
    is_measured: bool,
}

struct Slot<Key, Value> {
    key: Key,
    /// Held while the value is made, so that requests which arrive together make it once.
    making: Mutex<()>,
    value: OnceCell<Rc<Value>>,
}

trait AnySlot: Any {
    fn is_shared(&self) -> bool;

    /// `None` when it has no value, since making it is under way, failed or was cancelled.
    fn bytes(&self) -> Option<usize>;
}

impl<Key: 'static, Value: Footprint> AnySlot for Slot<Key, Value> {
    fn is_shared(&self) -> bool {
        self.value.get().is_some_and(|value| Rc::strong_count(value) > 1)
    }

    fn bytes(&self) -> Option<usize> {
        self.value.get().map(|value| value.bytes())
    }
}

impl Entry {
    /// Evicting it would then free nothing.
    fn is_in_use(&self) -> bool {
        Rc::strong_count(&self.slot) > 1 || self.slot.is_shared()
    }
}

impl Default for AnalysisCache {
    fn default() -> Self {
        Self { entries: RefCell::default(), budget: Cell::new(LEAST_BUDGET) }
    }
}

/// A clone of a trace is about to be changed, so it starts with no entries. See [`Trace::inherit_cache`].
impl Clone for AnalysisCache {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl AnalysisCache {
    /// The value for `key`, which `make` gives unless it is cached. If the caller that is making it fails or is
    /// cancelled, the next that waits for it takes over.
    pub async fn try_get<Key: PartialEq + 'static, Value: Footprint, Error>(
        &self,
        key: Key,
        inputs: Inputs,
        make: impl Future<Output = Result<Value, Error>>,
    ) -> Result<Rc<Value>, Error> {
        let slot = self.slot::<Key, Value>(key, inputs);
        let _turn = slot.making.lock().await;
        match slot.value.get() {
            Some(value) => Ok(value.clone()),
            None => Ok(self.fill(&slot, make.await?)),
        }
    }

    /// As [`Self::try_get`], for a value that can always be made.
    pub async fn get<Key: PartialEq + 'static, Value: Footprint>(
        &self,
        key: Key,
        inputs: Inputs,
        make: impl Future<Output = Value>,
    ) -> Rc<Value> {
        let Ok(value) = self.try_get(key, inputs, async { Ok::<_, Infallible>(make.await) }).await;
        value
    }

    /// As [`Self::try_get`], for a value that is made too quickly to need a pause.
    pub fn try_get_now<Key: PartialEq + 'static, Value: Footprint, Error>(
        &self,
        key: Key,
        inputs: Inputs,
        make: impl FnOnce() -> Result<Value, Error>,
    ) -> Result<Rc<Value>, Error> {
        let slot = self.slot::<Key, Value>(key, inputs);
        match slot.value.get() {
            Some(value) => Ok(value.clone()),
            None => Ok(self.fill(&slot, make()?)),
        }
    }

    /// As [`Self::get`], for a value that is made too quickly to need a pause.
    pub fn get_now<Key: PartialEq + 'static, Value: Footprint>(
        &self,
        key: Key,
        inputs: Inputs,
        make: impl FnOnce() -> Value,
    ) -> Rc<Value> {
        let Ok(value) = self.try_get_now(key, inputs, || Ok::<_, Infallible>(make()));
        value
    }

    fn slot<Key: PartialEq + 'static, Value: Footprint>(&self, key: Key, inputs: Inputs) -> Rc<Slot<Key, Value>> {
        let kind = TypeId::of::<Slot<Key, Value>>();
        let has_key = |slot: &dyn Any| slot.downcast_ref::<Slot<Key, Value>>().is_some_and(|slot| slot.key == key);
        if let Some(slot) = self.touch(kind, inputs, &has_key).and_then(|slot| slot.downcast().ok()) {
            return slot;
        }
        let slot = Rc::new(Slot { key, making: Mutex::new(()), value: OnceCell::new() });
        self.add(Entry { slot: slot.clone(), kind, inputs, bytes: 0, is_measured: false });
        slot
    }

    /// Finds an entry, and makes it the most recently used. Thousands of runs may each have one of a kind, and `inputs`
    /// tells those apart far sooner than their keys do.
    fn touch(&self, kind: TypeId, inputs: Inputs, has_key: &dyn Fn(&dyn Any) -> bool) -> Option<Rc<dyn Any>> {
        let mut entries = self.entries.borrow_mut();
        let place =
            entries.iter().rposition(|entry| entry.inputs == inputs && entry.kind == kind && has_key(&*entry.slot))?;
        entries[place..].rotate_left(1);
        let entry = entries.last_mut()?;
        entry.is_measured = false;
        Some(entry.slot.clone())
    }

    fn add(&self, new: Entry) {
        let mut entries = self.entries.borrow_mut();
        // The new value will be about as large as others of its kind. Where two could not be kept, the old one is freed
        // first, so that memory never has to hold both.
        entries.retain(|entry| entry.kind != new.kind || entry.bytes <= self.budget.get() || entry.is_in_use());
        entries.push(new);
    }

    fn fill<Key, Value>(&self, slot: &Slot<Key, Value>, value: Value) -> Rc<Value> {
        let value = slot.value.get_or_init(|| Rc::new(value)).clone();
        self.evict();
        value
    }

    /// The largest entry is kept beside the budget. Otherwise an analysis that filled it alone would be made again
    /// after every small request.
    fn evict(&self) {
        let mut entries = self.entries.borrow_mut();
        entries.retain_mut(|entry| {
            if entry.is_measured {
                return true;
            }
            let bytes = entry.slot.bytes();
            (entry.bytes, entry.is_measured) =
                (bytes.unwrap_or(0).saturating_add(CHARGE_PER_ENTRY), !entry.is_in_use());
            bytes.is_some() || entry.is_in_use()
        });
        loop {
            let sizes = entries.iter().map(|entry| entry.bytes as u64);
            let is_over = sizes.clone().sum::<u64>() - sizes.max().unwrap_or(0) > self.budget.get() as u64;
            match entries.iter().position(|entry| !entry.is_in_use()) {
                Some(oldest) if is_over => drop(entries.remove(oldest)),
                _ => return,
            }
        }
    }
}

impl Trace {
    /// Takes over what is cached for `earlier`, which this trace replaces, as far as it still holds.
    pub fn inherit_cache(&self, earlier: &Self) {
        let changes = Changes::between(earlier, self);
        let mut entries = earlier.cache.entries.take();
        entries.retain(|entry| !changes.affect(entry.inputs));
        self.cache.entries.replace(entries);

        let totals = self.runs().iter().map(|run| run.totals());
        let events: u64 = totals.map(|totals| totals.slices + totals.samples + totals.counter_points).sum();
        self.cache.budget.set((events as usize).saturating_mul(BUDGET_PER_EVENT).saturating_add(LEAST_BUDGET));
        match (&self.baseline, &earlier.baseline) {
            (Some(baseline), Some(earlier)) if Rc::ptr_eq(baseline, earlier) => {}
            (Some(baseline), earlier) => baseline.inherit_cache(&earlier.clone().unwrap_or_default()),
            (None, _) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures_lite::future::{block_on, poll_once, yield_now, zip};

    use super::*;

    const MB: usize = 1 << 20;

    struct OfSize(usize);

    impl Footprint for OfSize {
        fn bytes(&self) -> usize {
            self.0
        }
    }

    /// Asks for each (key, megabytes) in turn, and returns the keys whose values had to be made.
    fn made(cache: &AnalysisCache, asked: &[(char, usize)]) -> String {
        let mut made = String::new();
        for &(key, megabytes) in asked {
            cache.get_now(key, Inputs::EVENTS, || {
                made.push(key);
                OfSize(megabytes * MB)
            });
        }
        made
    }

    #[test]
    fn the_least_recently_used_entry_goes_when_the_budget_is_spent() {
        // Two of these fit in 128 MB, beside the largest.
        let cache = AnalysisCache::default();
        assert_eq!(made(&cache, &['a', 'b', 'c', 'a', 'd', 'a', 'c', 'd', 'b'].map(|key| (key, 60))), "abcdb");
    }

    #[test]
    fn an_entry_beyond_the_budget_outlasts_small_ones_and_gives_way_before_its_successor_is_made() {
        let cache = AnalysisCache::default();
        let large = Rc::downgrade(&cache.get_now((), Inputs::EVENTS, || OfSize(900 * MB)));
        assert_eq!(made(&cache, &[('a', 1), ('b', 100), ('a', 1)]), "ab");
        assert!(large.upgrade().is_some());

        let first = Rc::downgrade(&cache.get_now(1, Inputs::EVENTS, || OfSize(900 * MB)));
        cache.get_now(2, Inputs::EVENTS, || {
            assert!(first.upgrade().is_none());
            OfSize(900 * MB)
        });
        assert!(large.upgrade().is_none());
    }

    #[test]
    fn an_entry_that_is_in_use_is_not_evicted() {
        let cache = AnalysisCache::default();
        let _in_use = cache.get_now('a', Inputs::EVENTS, || OfSize(100 * MB));
        assert_eq!(made(&cache, &['b', 'c', 'a', 'b'].map(|key| (key, 100))), "bcb");
    }

    #[test]
    fn callers_share_one_making_and_take_it_over_from_one_that_is_cancelled() {
        let (cache, begun) = (AnalysisCache::default(), Cell::new(0));
        let get = |key: char| {
            cache.get(key, Inputs::EVENTS, async {
                begun.update(|begun| begun + 1);
                yield_now().await;
                OfSize(0)
            })
        };
        let (one, other) = block_on(zip(get('a'), get('a')));
        assert!(Rc::ptr_eq(&one, &other) && begun.get() == 1);

        let (mut cancelled, mut waiting) = (Box::pin(get('b')), pin!(get('b')));
        assert!(block_on(poll_once(&mut cancelled)).is_none() && block_on(poll_once(&mut waiting)).is_none());
        drop(cancelled);
        block_on(waiting);
        assert_eq!(begun.get(), 3);
    }
}
