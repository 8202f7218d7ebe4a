//! A read-only SQLite VFS whose files are [`Image`]s.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Once;
use std::time::Duration;

use rsqlite_vfs::{
    AccessMode, DeviceCharacteristics, LockLevel, OpenAccess, OpenOptions, OpenRequest, OpenedFile, OsCallback,
    SQLiteIoMethods, SQLiteVfs, SyncOptions, VfsError, VfsErrorCode, VfsFile, VfsResult, VfsStore, register_vfs,
};
use rustc_hash::FxHashMap;

use crate::image::Image;

const NAME: &str = "tracedrop";

thread_local! {
    static MOUNTED: RefCell<FxHashMap<u64, Rc<Image>>> = RefCell::default();
    static LAST_NUMBER: Cell<u64> = const { Cell::new(0) };
}

/// Gives an image a file name until it is dropped. It holds the image so as to stay on that image's thread.
pub struct Mount {
    number: u64,
    pub image: Rc<Image>,
}

impl Mount {
    pub fn new(image: Rc<Image>) -> Self {
        static REGISTER: Once = Once::new();
        REGISTER.call_once(|| {
            // SAFETY: the methods are the library's own defaults, `Once` serialises the registration, and the VFS
            // shares no state between threads.
            unsafe { register_vfs::<Vfs, Vfs>(NAME, (), false) }.expect("the name is ours").into_raw();
        });
        let number = LAST_NUMBER.get() + 1;
        LAST_NUMBER.set(number);
        MOUNTED.with_borrow_mut(|mounted| mounted.insert(number, image.clone()));
        Self { number, image }
    }

    /// An immutable file needs no locks, journal or shared memory, so one in WAL mode opens too.
    pub fn uri(&self) -> String {
        format!("file:{}?vfs={NAME}&mode=ro&immutable=1", self.number)
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        MOUNTED.with_borrow_mut(|mounted| mounted.remove(&self.number));
    }
}

fn refuse<T>(code: VfsErrorCode) -> VfsResult<T> {
    Err(VfsError::new(code, "".into()))
}

struct File(Rc<Image>);

impl VfsFile for File {
    fn device_characteristics(&self) -> DeviceCharacteristics {
        DeviceCharacteristics::IMMUTABLE
    }

    fn read(&mut self, buffer: &mut [u8], offset: u64) -> VfsResult<usize> {
        match self.0.read(buffer, offset) {
            Ok(Some(length)) => Ok(length),
            Ok(None) => refuse(VfsErrorCode::Corrupt),
            Err(_) => refuse(VfsErrorCode::IoRead),
        }
    }

    fn size(&self) -> VfsResult<u64> {
        Ok(self.0.size)
    }

    fn write(&mut self, _: &[u8], _: u64) -> VfsResult<()> {
        refuse(VfsErrorCode::ReadOnly)
    }

    fn truncate(&mut self, _: u64) -> VfsResult<()> {
        refuse(VfsErrorCode::ReadOnly)
    }

    fn sync(&mut self, _: SyncOptions) -> VfsResult<()> {
        Ok(())
    }

    fn lock(&mut self, _: LockLevel) -> VfsResult<()> {
        Ok(())
    }

    fn unlock(&mut self, _: LockLevel) -> VfsResult<()> {
        Ok(())
    }

    fn check_reserved_lock(&self) -> VfsResult<bool> {
        Ok(false)
    }
}

struct Vfs;

impl VfsStore for Vfs {
    type File = File;
    type AppData = ();

    fn open_file(_: &(), request: OpenRequest<'_>) -> VfsResult<OpenedFile<File>> {
        let number = request.filename.and_then(|name| name.path().parse().ok());
        match number.and_then(|number| MOUNTED.with_borrow(|mounted| mounted.get(&number).cloned())) {
            Some(image) => Ok(OpenedFile { file: File(image), access: OpenAccess::ReadOnly }),
            None => refuse(VfsErrorCode::CantOpen),
        }
    }

    fn close_file(_: &(), _: Option<&str>, _: File, _: OpenOptions) -> VfsResult<()> {
        Ok(())
    }

    fn access(_: &(), _: &str, _: AccessMode) -> VfsResult<bool> {
        Ok(false)
    }

    fn full_pathname(_: &(), name: &str) -> VfsResult<String> {
        Ok(name.to_owned())
    }

    fn delete_file(_: &(), _: &str, _: bool) -> VfsResult<()> {
        refuse(VfsErrorCode::ReadOnly)
    }
}

/// SQLite sleeps only for locks and seeds itself from the default VFS. A private connection has no `'now'`.
impl OsCallback for Vfs {
    fn sleep(&self, _: Duration) {}

    fn random(&self, _: &mut [u8]) -> usize {
        0
    }

    fn epoch_timestamp_in_ms(&self) -> VfsResult<i64> {
        refuse(VfsErrorCode::Error)
    }
}

impl SQLiteIoMethods for Vfs {
    type Store = Self;
}

impl SQLiteVfs<Self> for Vfs {
    type Os = Self;

    fn os(_: &()) -> &Self {
        &Self
    }
}
