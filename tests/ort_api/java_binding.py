"""Builds ONNX Runtime's own Java binding from Debian's source package, which no registry here has as a jar."""

import shutil
import subprocess
import tempfile
from pathlib import Path

ARCHIVE = "pool/main/o/onnxruntime/onnxruntime_1.21.0+dfsg.orig.tar.xz"
SHA256 = "32df1f82bd6b07b18372c0f387133214905cbde7a586b3ad83f0ed0075f80273"
TRAINING_HEADERS = "orttraining/orttraining/training_api/include"


def fetch_sources(folder):
    """From the mirror that this machine's apt uses."""
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian", "Component: main"]
    mirror = subprocess.check_output(query, text=True).split()[0]
    archive = folder / "source.tar.xz"
    helper = ["/usr/lib/apt/apt-helper", "-o", "APT::Sandbox::User=root", "download-file"]
    subprocess.run([*helper, mirror + ARCHIVE, archive, f"SHA256:{SHA256}"], check=True)
    parts = [f"*/{part}/*" for part in ("java/src/main", "include/onnxruntime", TRAINING_HEADERS)]
    subprocess.run(["tar", "-xf", archive, "--strip-components=1", "--wildcards", *parts], cwd=folder, check=True)


def build(folder, real_library):
    """Puts the classes and their JNI library in `folder`. As in a release, that is linked to the real library."""
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        fetch_sources(work)
        main, result = work / "java/src/main", work / "result"
        sources = [*(main / "java").rglob("*.java"), *(main / "jvm").rglob("*.java")]
        subprocess.run(["javac", "-nowarn", "-d", result, "-h", work / "jni", *sources], check=True)

        (work / "jni" / "onnxruntime_config.h").write_text('#define ORT_VERSION "1.21.0"\n')
        jdk = Path(shutil.which("javac")).resolve().parents[1]
        headers = [work / "jni", work / "include", work / "include/onnxruntime", work / TRAINING_HEADERS]
        headers += [work / "include/onnxruntime/core/session", jdk / "include", jdk / "include/linux"]
        command = ["cc", "-w", "-shared", "-fPIC", *(f"-I{path}" for path in headers), *(main / "native").glob("*.c")]
        subprocess.run([*command, real_library, "-o", result / "libonnxruntime4j_jni.so"], check=True)
        shutil.move(result, folder)
