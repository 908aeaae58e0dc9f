from bus.conftest import _namespaces, box  # noqa: F401
from bus.etcd import service  # noqa: F401
