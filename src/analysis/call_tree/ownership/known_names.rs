//! Standard libraries and well-known packages, for the profiles that do not say where their code was installed.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use tracedrop_protocol::ownership::CodeKind::{self, Library, Runtime};

/// The modules and packages of `sys.stdlib_module_names` that are written in Python, but for the obsolete ones.
const PYTHON_STANDARD: &str = "_collections_abc _compression _markupbase _py_abc _pydatetime _pydecimal _pyio _pylong \
    _strptime _threading_local _weakrefset abc annotationlib argparse ast asyncio base64 bdb bisect bz2 cProfile calendar \
    cmd code codecs codeop collections colorsys compileall compression concurrent configparser contextlib contextvars copy \
    copyreg csv ctypes curses dataclasses datetime dbm decimal difflib dis distutils doctest email encodings enum filecmp \
    fileinput fnmatch fractions ftplib functools genericpath getopt getpass gettext glob graphlib gzip hashlib heapq hmac \
    html http imaplib importlib inspect io ipaddress json keyword linecache locale logging lzma mailbox mimetypes \
    multiprocessing netrc ntpath numbers opcode operator optparse os pathlib pdb pickle pickletools pkgutil platform \
    plistlib poplib posixpath pprint profile pstats pty py_compile pydoc queue quopri random re reprlib runpy sched secrets \
    selectors shelve shlex shutil signal site smtplib socket socketserver sqlite3 sre_compile sre_constants sre_parse ssl \
    stat statistics string stringprep struct subprocess symtable sysconfig tarfile tempfile textwrap threading timeit \
    tkinter token tokenize tomllib trace traceback tracemalloc tty types typing unittest urllib uuid warnings wave weakref \
    webbrowser wsgiref xml xmlrpc zipfile zipimport zoneinfo";

const PYTHON_PACKAGES: &str = "Crypto OpenSSL PIL _pytest accelerate aiohttp airflow alembic anyio asgiref asyncpg attr \
    billiard boto3 botocore bs4 cachetools celery certifi cffi chardet charset_normalizer click cloudpickle cryptography \
    cupy cv2 dask datasets dateutil deepspeed diffusers distributed django docutils dotenv einops elasticsearch fastapi \
    filelock flask flax fsspec gevent google greenlet grpc gunicorn h11 h2 h5py httpcore httpx huggingface_hub idna \
    importlib_metadata ipykernel IPython itsdangerous jax jaxlib jinja2 joblib jsonschema jwt kafka keras kombu kubernetes \
    langchain langchain_core lightgbm lightning llvmlite loguru lxml markdown markupsafe marshmallow matplotlib mpmath \
    msgpack multidict networkx nltk numba numpy onnx onnxruntime openai openpyxl opentelemetry packaging pandas paramiko \
    peft pip pkg_resources plotly pluggy polars prometheus_client psutil psycopg psycopg2 pyarrow pydantic pydantic_core \
    pygments pymongo pymysql pyparsing pyspark pytest pytorch_lightning pytz ray redis regex requests rest_framework rich \
    s3transfer safetensors scipy scrapy seaborn sentry_sdk setuptools sglang simplejson six skimage sklearn spacy sphinx \
    sqlalchemy starlette statsmodels structlog sympy tenacity tensorflow tiktoken timm tokenizers torch torch_npu \
    torchaudio torchvision tornado tqdm transformers trio triton twisted typing_extensions urllib3 uvicorn uvloop vllm \
    wandb websockets werkzeug xarray xgboost yaml yarl zmq";

const GO_STANDARD: &str = "archive bufio bytes cmp compress container context crypto database debug embed encoding errors \
    expvar flag fmt go hash html image index internal io iter log maps math mime net os path plugin reflect regexp runtime \
    slices sort strconv strings sync syscall testing text time unicode unique vendor weak";

/// The JDK, and the standard libraries of the other languages that run on it.
const JVM_STANDARD: &str =
    "java javax jdk sun com.sun org.w3c.dom org.xml.sax kotlin scala groovy org.codehaus.groovy clojure";

/// With `.*`, each package within it is a library of its own.
const JVM_PACKAGES: &str = "akka cats ch.qos.logback com.alibaba.* com.amazonaws com.datastax com.esotericsoftware \
    com.fasterxml com.github.benmanes.caffeine com.google.* com.hazelcast com.microsoft.sqlserver com.mongodb com.mysql \
    com.netflix.* com.rabbitmq com.squareup.* com.zaxxer.hikari feign graphql io.dropwizard io.github.resilience4j io.grpc \
    io.ktor io.lettuce io.micrometer io.micronaut io.netty io.opentelemetry io.prometheus io.quarkus io.reactivex \
    io.smallrye io.undertow io.vertx it.unimi.dsi jakarta kotlinx net.bytebuddy okhttp3 okio oracle.jdbc org.antlr \
    org.apache.* org.aspectj org.bouncycastle org.bson org.eclipse.* org.elasticsearch org.glassfish org.gradle org.h2 \
    org.hibernate org.jboss org.joda org.jooq org.json org.junit org.mariadb org.mockito org.mybatis org.objectweb.asm \
    org.openjdk.jmh org.postgresql org.redisson org.rocksdb org.slf4j org.springframework org.sqlite org.testng \
    org.thymeleaf org.xerial org.xnio org.yaml reactor redis.clients retrofit2 software.amazon zio";

/// The extensions of the files that a class can come from.
const JVM_SOURCES: [&str; 5] = [".java", ".kt", ".scala", ".groovy", ".clj"];

/// Every function of a profile is looked up, so the long lists are split once.
static PYTHON_NAMES: LazyLock<FxHashMap<&str, CodeKind>> = LazyLock::new(|| {
    let lists = [(PYTHON_PACKAGES, Library), (PYTHON_STANDARD, Runtime)];
    lists.into_iter().flat_map(|(names, kind)| names.split(' ').map(move |name| (name, kind))).collect()
});
static JVM_STANDARD_LIST: LazyLock<Vec<&str>> = LazyLock::new(|| JVM_STANDARD.split(' ').collect());
static JVM_PACKAGE_LIST: LazyLock<Vec<&str>> = LazyLock::new(|| JVM_PACKAGES.split(' ').collect());

/// The kind of a function's code, and its library.
pub fn of_known_name<'a>(name: &'a str, file: &'a str) -> Option<(CodeKind, &'a str)> {
    // The first folder, or else the file, of a path that starts at the package. py-spy and `go build -trimpath` write such.
    let first = file.split(['/', '\\']).next().unwrap_or_default();
    if file.ends_with(".py") {
        let package = first.strip_suffix(".py").unwrap_or(first);
        PYTHON_NAMES.get(package).map(|&kind| (kind, if kind == Runtime { "Python" } else { package }))
    } else if file.ends_with(".go") || file.ends_with(".s") {
        // The path of any other package starts with that of its module, which may be `image-server` but not `image`.
        let package = name.split(['/', '.']).next().unwrap_or_default();
        let is_in_root = first == package || file.contains(&format!("/src/{package}/"));
        (is_in_root && GO_STANDARD.split(' ').any(|known| known == package)).then_some((Runtime, "Go"))
    } else if file.is_empty() || JVM_SOURCES.iter().any(|extension| file.ends_with(extension)) {
        let library = || Some((Library, jvm_package(&JVM_PACKAGE_LIST, name)?));
        jvm_package(&JVM_STANDARD_LIST, name).map(|_| (Runtime, "Java")).or_else(library)
    } else {
        None
    }
}

/// The start of `method` that is one of `packages`. Some profilers write a class with slashes, and a perf map after an `L`.
fn jvm_package<'a>(packages: &[&str], method: &'a str) -> Option<&'a str> {
    const SEPARATORS: [char; 2] = ['.', '/'];
    let method = method.strip_prefix('L').unwrap_or(method);
    let (first, _) = method.split_once(SEPARATORS)?;
    packages.iter().filter(|package| package.starts_with(first)).find_map(|package| {
        let (mut parts, mut length) = (method.split_inclusive(SEPARATORS), 0);
        for wanted in package.split('.') {
            let part = parts.next()?.strip_suffix(SEPARATORS).filter(|&part| part == wanted || wanted == "*")?;
            length += part.len() + 1;
        }
        Some(&method[..length - 1])
    })
}
