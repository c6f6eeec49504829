package image

import (
	"archive/tar"
	"crypto/x509"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func standIn(t *testing.T, architecture string) v1.Image {
	t.Helper()
	program := filepath.Join(t.TempDir(), "server")
	check(t, Compile(t.Context(), "./testdata/empty", architecture, "", program))
	image, err := Plimsoll(program)
	check(t, err)
	return image
}

func filesOf(t *testing.T, image v1.Image) map[string][]byte {
	t.Helper()
	stream := mutate.Extract(image)
	defer stream.Close()
	files, archive := map[string][]byte{}, tar.NewReader(stream)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		check(t, err)
		if header.Typeflag != tar.TypeDir {
			files["/"+header.Name], err = io.ReadAll(archive)
			check(t, err)
		}
	}
}

func TestTheDockerfileDescribesTheSameImage(t *testing.T) {
	dockerfile, err := os.ReadFile("../../Dockerfile")
	check(t, err)
	build, final, ok := strings.Cut(string(dockerfile), "\nFROM scratch\n")
	if !ok {
		t.Fatal("the Dockerfile has no stage FROM scratch")
	}
	var config v1.Config
	var files []string
	for line := range strings.Lines(final) {
		switch instruction, rest, _ := strings.Cut(strings.TrimSpace(line), " "); instruction {
		case "", "#":
		case "USER":
			config.User = rest
		case "ENTRYPOINT":
			check(t, json.Unmarshal([]byte(rest), &config.Entrypoint))
		case "COPY":
			words := strings.Fields(rest)
			if len(words) != 3 || words[0] != "--from=build" {
				t.Fatalf("this test reads only COPY --from=build SOURCE TARGET, not %s", line)
			}
			if strings.HasSuffix(words[2], "/") {
				words[2] += path.Base(words[1])
			}
			files = append(files, words[2])
		default:
			t.Errorf("the image has nothing that stands for %s", line)
		}
	}
	slices.Sort(files)

	image := standIn(t, runtime.GOARCH)
	got, err := image.ConfigFile()
	check(t, err)
	equal(t, "the configuration", config, got.Config)
	contents := filesOf(t, image)
	equal(t, "the files", files, slices.Sorted(maps.Keys(contents)))
	if !x509.NewCertPool().AppendCertsFromPEM(contents["/etc/ssl/certs/ca-certificates.crt"]) {
		t.Error("the image trusts no CA")
	}
	if want := `-ldflags "` + linkerFlags("$VERSION") + `" -o /plimsoll .` + strings.TrimPrefix(Server, module); !strings.Contains(build, want) {
		t.Errorf("the Dockerfile does not build with %s", want)
	}
}

func TestAnArchiveHoldsBothArchitectures(t *testing.T) {
	dir := t.TempDir()
	archive := filepath.Join(dir, "image.tar")
	digest, err := Save(archive, "registry.example/plimsoll:1", standIn(t, "amd64"), standIn(t, "arm64"))
	check(t, err)
	check(t, exec.CommandContext(t.Context(), "tar", "-xf", archive, "-C", dir).Run())

	top, err := layout.ImageIndexFromPath(dir)
	check(t, err)
	check(t, validate.Index(top))
	tags, err := top.IndexManifest()
	check(t, err)
	equal(t, "the name", "registry.example/plimsoll:1", tags.Manifests[0].Annotations["io.containerd.image.name"])
	index, err := top.ImageIndex(digest)
	check(t, err)
	variants, err := index.IndexManifest()
	check(t, err)
	var platforms []string
	for _, variant := range variants.Manifests {
		platforms = append(platforms, variant.Platform.String())
	}
	equal(t, "the platforms", []string{"linux/amd64", "linux/arm64"}, platforms)
}

func TestWhatCannotRunIsRefused(t *testing.T) {
	if _, err := Of("../../Dockerfile", "text"); err == nil || !strings.Contains(err.Error(), "Dockerfile cannot be made an image: it is not a Linux program") {
		t.Errorf("a text file: got %v", err)
	}
	if _, err := Save(filepath.Join(t.TempDir(), "image.tar"), "Not A Name"); err == nil || !strings.Contains(err.Error(), `"Not A Name" is not the name of an image`) {
		t.Errorf("a wrong name: got %v", err)
	}
}
