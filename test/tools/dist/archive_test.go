package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"path/filepath"
	"testing"
)

// The test of make dist compiles for one platform, which is not Windows.
func TestWindowsGetsAZipWithAnExe(t *testing.T) {
	r := release{root: filepath.Join("..", "..", ".."), out: t.TempDir(), version: "v1.2.3"}
	want := []byte("a program")
	if err := r.archive(binary{"windows", "amd64", want}); err != nil {
		t.Fatal(err)
	}
	archive, err := zip.OpenReader(filepath.Join(r.out, "backflow_v1.2.3_windows_amd64.zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = archive.Close() }()
	if got, err := fs.ReadFile(archive, "backflow.exe"); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("backflow.exe holds %q: %v", got, err)
	}
}
