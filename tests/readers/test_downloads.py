"""The real download code, against a server on loopback."""

import gzip
import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest

import pathprior
from pathprior.downloads import catalogue
from pathprior.downloads.store import read_receipt
from pathprior.ledger import Ledger
from pathprior.readers.gene_sets import read_gene_sets
from pathprior.readers.genotypes import open_genotypes
from pathprior.simulators.files import write_plink
from pathprior.simulators.selection import simulate_selection

MAP = b'<pathway name="path:%s"><entry id="1" name="hsa:1" type="gene"/></pathway>'


@pytest.fixture
def server(tmp_path, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = "https:/" + self.path
            site.asked.append(url)
            reply = site.files.get(url, 404)
            if isinstance(reply, int):
                return self.send_error(reply)
            self.send_response(200)
            self.send_header("Content-Length", str(len(reply) + site.missing_bytes))
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, *_):
            pass

    site = HTTPServer(("127.0.0.1", 0), Handler)
    site.files, site.asked, site.missing_bytes = {}, [], 0
    monkeypatch.setenv("PATHPRIOR_MIRROR", f"http://127.0.0.1:{site.server_port}")
    monkeypatch.setattr("pathprior.downloads.store.cache_directory", lambda: tmp_path)
    threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
    yield site
    site.shutdown()
    site.server_close()


def zipped(name, content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, content in files.items():
            (entry := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def test_a_scan_with_no_preparation_fetches_what_it_needs_once(server, study):
    # On chromosome 22 these positions exist only in GRCh37.
    gwas = study.gwas.query("CHR < 13 or CHR == 22").copy()
    gwas["BP"] += np.where(gwas["CHR"] == 22, 46_200_000, 0)
    genes = study.genes.assign(id=[f"ENSG{i:011}" for i in range(len(study.genes))])
    gtf = "".join(f'chr{g.chrom}\ts\tgene\t{g.start}\t{g.end}\t.\t+\t.\tgene_id "{g.id}.1";\n'
                  for g in genes.query("chrom < 13").itertuples())  # fmt: skip
    scores = gwas[["CHR", "SNP", "BP"]].assign(L2=gwas["EAF"] * 50).to_csv(sep="\t", index=False)
    gmt = "".join("\t".join([name, "R-1", *members]) + "\n" for name, members in study.sets.items())
    ids = pd.DataFrame({"symbol": genes["gene"], "ensembl_gene_id": genes["id"]})
    annotation = "GRCh37_mapping/gencode.v47lift37.basic.annotation.gtf.gz"
    archive = tarred({"L/L.1.l2.ldscore.gz": gzip.compress(scores.encode())})
    server.files = {
        f"{catalogue.GENCODE}/{annotation}": gzip.compress(gtf.encode()),
        f"{catalogue.ZENODO}/1000G_Phase3_ldscores.tgz": archive,
        catalogue.REACTOME: zipped("ReactomePathways.gmt", gmt),
        catalogue.HGNC: ids.to_csv(sep="\t", index=False).encode(),
        catalogue.OMNIPATH: study.network.to_csv(sep="\t", index=False).encode(),
    }  # fmt: skip
    first, second = (pathprior.scan(gwas, "reactome", network="omnipath", top=0) for _ in range(2))
    assert sorted(server.asked) == sorted(server.files)
    assert first.pathways.equals(second.pathways)
    assert first.pathways["pathway"][0] == "planted_1"
    assert first.pathways["n_edges"].sum() > 0
    assert first.genes["symbol"].str.match(r"G\d").all()
    assert first.run["read"]["downloads"]["genes-grch37"] == "GENCODE 47"
    assert not first.run["warnings"]
    assert list(read_receipt("reactome")["sha256"]) == [catalogue.REACTOME]


@pytest.mark.parametrize(
    ("reply", "missing", "cause"),
    [(404, 0, "answered 404"), (b"", 0, "empty"), (b"PK half", 99, "cut short"),
     (b"<html>Sign in</html>", 0, "cannot be used")],
)  # fmt: skip
def test_a_bad_reply_names_the_local_option_and_is_not_kept(server, reply, missing, cause):
    server.files[catalogue.REACTOME], server.missing_bytes = reply, missing
    with pytest.raises(pathprior.InputError, match=f"{cause}.*--pathways"):
        pathprior.fetch("reactome")
    server.files[catalogue.REACTOME], server.missing_bytes = zipped("r.gmt", "set\t\tA\n"), 0
    assert len(read_gene_sets(pathprior.fetch("reactome"), Ledger()).names) == 1


def test_a_stopped_server(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(pathprior.InputError, match=r"no answer.*--gene-ids"):
        pathprior.fetch("gene-ids")


def test_kegg_is_throttled_skips_missing_maps_and_resumes(server, capsys, monkeypatch):
    monkeypatch.setattr(catalogue.time, "sleep", (pauses := []).append)
    urls = [f"{catalogue.KEGG}/get/hsa0000{i}/kgml" for i in (1, 2, 3)]
    listing = b"path:hsa00001\tOne\nhsa00002\tTwo\nhsa00003\tThree\n"
    server.files = {
        f"{catalogue.KEGG}/list/pathway/hsa": listing,
        urls[0]: MAP % b"hsa00001",
        urls[2]: 503,
    }
    with pytest.raises(pathprior.InputError, match="503"):
        pathprior.fetch("kegg")
    assert "academic use only" in capsys.readouterr().err
    server.files[urls[2]] = MAP % b"hsa00003"
    names = read_gene_sets(pathprior.fetch("KEGG"), Ledger()).names
    assert names["pathway"].tolist() == ["hsa00001", "hsa00003"]
    assert server.asked.count(urls[0]) == 1
    assert len(pauses) == 5
    assert min(pauses) > 1 / 3


def test_wikipathways_and_the_panel(server, tmp_path):
    name = "wikipathways-20260110-gpml-Homo_sapiens.zip"
    gpml = '<Pathway Name="One"><DataNode Type="Protein" TextLabel="A"/></Pathway>'
    write_plink(
        simulate_selection(np.random.default_rng(0)).inputs()["genotypes"], tmp_path / "x.bed"
    )
    plink = {
        f"d/EUR.{n}.{s}": (tmp_path / f"x.{s}").read_bytes()
        for n in (1, 10)
        for s in ("bed", "bim", "fam")
    }
    server.files = {
        catalogue.WIKIPATHWAYS: f'<a href="{name}">'.encode(),
        catalogue.WIKIPATHWAYS + name: zipped("Hs_One_WP1_2.gpml", gpml),
        f"{catalogue.ZENODO}/1000G_Phase3_plinkfiles.tgz": tarred(plink),
    }
    assert read_gene_sets(pathprior.fetch("wikipathways"), Ledger()).names["pathway"].tolist() == [
        "WP1"
    ]
    assert read_receipt("wikipathways")["release"] == "20260110"
    assert len(open_genotypes(pathprior.fetch("1000g"), Ledger()).variants) == 600
