// Command image builds Plimsoll's image without Docker, into an OCI archive, and prints its digest.
// Its arguments are servers that are built already. With none, it builds them.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/plimsoll-io/plimsoll/test/image"
)

var (
	tag           = flag.String("tag", "plimsoll:0.3.0", "The image's name.")
	version       = flag.String("version", "", "The version that the server reports.")
	architectures = flag.String("arch", "amd64,arm64", "The architectures, with commas between them.")
	output        = flag.String("output", "bin/image.tar", "The archive to write.")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "plimsoll-image-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	servers := flag.Args()
	if len(servers) == 0 {
		for architecture := range strings.SplitSeq(*architectures, ",") {
			fmt.Fprintln(os.Stderr, "Building the server for", architecture)
			servers = append(servers, filepath.Join(dir, architecture))
			if err := image.Compile(ctx, image.Server, architecture, *version, filepath.Join(dir, architecture)); err != nil {
				return err
			}
		}
	}
	var variants []v1.Image
	for _, server := range servers {
		variant, err := image.Plimsoll(server)
		if err != nil {
			return err
		}
		variants = append(variants, variant)
	}
	if err := os.MkdirAll(filepath.Dir(*output), 0o755); err != nil {
		return err
	}
	digest, err := image.Save(*output, *tag, variants...)
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Wrote", *tag, "to", *output)
	fmt.Println(digest)
	return nil
}
