// Command demo shows Plimsoll refusing the real HPA controller, on a cluster that it then
// throws away. It fails if anything differs from what it tells.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/plimsoll-io/plimsoll/test/cluster"
	"github.com/plimsoll-io/plimsoll/test/collector"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "The demo failed:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	if err := preferConda(ctx); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "plimsoll-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	spans, err := collector.Start(ctx)
	if err != nil {
		return err
	}
	defer spans.Stop()
	c, err := cluster.Start(ctx, cluster.Options{
		Dir: dir, PlainManifest: true, Env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + spans.HTTP, "OTEL_BSP_SCHEDULE_DELAY=200"},
	})
	if err != nil {
		return err
	}
	defer c.Stop()
	t := &tour{ctx: ctx, cluster: c, spans: spans}
	t.give()
	return t.err
}

// preferConda points KUBE_BIN at conda-forge's Kubernetes, which spares compiling one.
func preferConda(ctx context.Context) error {
	conda, err := exec.LookPath("micromamba")
	if err != nil {
		conda, _ = exec.LookPath("conda")
	}
	if conda == "" || os.Getenv("KUBE_BIN") != "" {
		return nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	prefix := filepath.Join(cache, "plimsoll", "conda-kubernetes-1.34")
	installed := filepath.Join(prefix, "installed")
	if _, err := os.Stat(installed); err != nil {
		fmt.Fprintln(os.Stderr, "Installing Kubernetes 1.34 from conda-forge")
		out, err := exec.CommandContext(ctx, conda, "create", "--yes", "--quiet", "--prefix", prefix,
			"--override-channels", "--channel", "conda-forge", "kubernetes-server=1.34", "kubernetes-client=1.34").CombinedOutput()
		if err != nil {
			fmt.Fprintf(os.Stderr, "That failed, so Kubernetes is compiled instead: %v\n%s", err, out)
			return ctx.Err()
		}
		if err := os.WriteFile(installed, nil, 0o600); err != nil {
			return err
		}
	}
	return os.Setenv("KUBE_BIN", filepath.Join(prefix, "bin"))
}
