package image

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

// Save writes an OCI archive that holds one image under a tag, with a variant for each architecture.
// It returns the image's digest. The same variants give the same archive.
func Save(path, tag string, variants ...v1.Image) (digest v1.Hash, err error) {
	names, err := annotationsOf(tag)
	if err != nil {
		return digest, err
	}
	var index v1.ImageIndex = empty.Index
	for _, variant := range variants {
		config, err := variant.ConfigFile()
		if err != nil {
			return digest, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: variant, Descriptor: v1.Descriptor{Platform: config.Platform()}})
	}
	dir, err := os.MkdirTemp("", "plimsoll-image-")
	if err != nil {
		return digest, err
	}
	defer os.RemoveAll(dir)
	if _, err := layout.Write(dir, mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: index, Descriptor: v1.Descriptor{Annotations: names}})); err != nil {
		return digest, err
	}
	out, err := os.Create(path)
	if err != nil {
		return digest, err
	}
	digest, err = index.Digest()
	return digest, errors.Join(err, pack(out, os.DirFS(dir)), out.Close())
}

// pack is tar.Writer.AddFS without times and owners.
func pack(out io.Writer, files fs.FS) error {
	archive := tar.NewWriter(out)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		if err := errors.Join(err, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(data))})); err != nil {
			return err
		}
		_, err = archive.Write(data)
		return err
	})
	return errors.Join(err, archive.Close())
}

// annotationsOf returns the annotations that give an image in an archive its tag.
func annotationsOf(tag string) (map[string]string, error) {
	parsed, err := name.NewTag(tag)
	if err != nil {
		return nil, fmt.Errorf("%q is not the name of an image: %w", tag, err)
	}
	full := parsed.Name()
	if parsed.RegistryStr() == name.DefaultRegistry {
		// containerd spells the default registry without this prefix, and would not find the image.
		full = strings.TrimPrefix(full, "index.")
	}
	return map[string]string{"org.opencontainers.image.ref.name": parsed.TagStr(), "io.containerd.image.name": full}, nil
}
