// Command cluster runs the local cluster in the background, in .local.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/plimsoll-io/plimsoll/test/cluster"
)

const usage = "usage: cluster up | down | tool NAME"

var dir = filepath.Join(cluster.Root(), ".local")

// socket is how the cluster is found and stopped. Unlike a stored process ID, it cannot come
// to mean another process. The path is relative because a socket's must be short.
const socket = ".local/control.sock"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := errors.Join(os.Chdir(cluster.Root()), run(ctx, append(os.Args[1:], "", "")))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	switch args[0] {
	case "up":
		return up(ctx)
	case "serve":
		return serve(ctx)
	case "down":
		return down(ctx)
	case "tool":
		path, err := cluster.Tool(ctx, args[1], os.Stderr)
		fmt.Println(path)
		return err
	}
	return errors.New(usage)
}

// up starts serve in a session of its own, and relays its output until it is ready.
func up(ctx context.Context) error {
	if err := down(ctx); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), self, "serve")
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{input}, &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(cmd.Start(), input.Close()); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })()
	if _, err := io.Copy(os.Stdout, output); err != nil {
		return err
	}
	if _, err := os.Stat(socket); err != nil {
		return errors.New("the cluster did not start; the logs are in .local")
	}
	return nil
}

func serve(ctx context.Context) error {
	const progressFD = 3
	syscall.CloseOnExec(progressFD)
	progress := os.NewFile(progressFD, "progress")
	c, control, err := start(ctx, progress)
	if err != nil {
		fmt.Fprintln(progress, err)
		return err
	}
	defer c.Stop()
	fmt.Fprintf(progress, "\nReady. KEDA's metrics-api trigger can read %s/<namespace>/<configmap>/<key>.\n\n"+
		"  export KUBECONFIG=$PWD/.local/kubeconfig PATH=$PWD/.local/bin:$PATH CHART=$PWD/.local/chart\n", c.DialURL)
	progress.Close()

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go supervise(ctx, c)
	context.AfterFunc(ctx, func() { control.Close() })
	// The caller learns that all is over when this process ends and its connection closes.
	caller, err := control.Accept()
	stop()
	c.Stop()
	if err == nil {
		return caller.Close()
	}
	return nil
}

func start(ctx context.Context, progress io.Writer) (*cluster.Cluster, net.Listener, error) {
	c, err := cluster.Start(ctx, cluster.Options{Dir: dir, Progress: progress, KEDA: os.Getenv("KEDA") != "0"})
	if err != nil {
		return nil, nil, err
	}
	if err := c.SaveChart(filepath.Join(dir, "chart")); err != nil {
		c.Stop()
		return nil, nil, err
	}
	control, err := new(net.ListenConfig).Listen(ctx, "unix", socket)
	if err != nil {
		c.Stop()
	}
	return c, control, err
}

// supervise does a kubelet's part: it restarts a replica that has exited, and all of them
// when the Deployment changes.
func supervise(ctx context.Context, c *cluster.Cluster) {
	generation := int64(1)
	for ; ctx.Err() == nil; time.Sleep(2 * time.Second) {
		deployment, err := c.Kube.AppsV1().Deployments(cluster.Namespace).Get(ctx, "plimsoll", metav1.GetOptions{})
		switch {
		case err != nil:
		case deployment.Generation != generation && c.Roll(ctx) == nil:
			generation = deployment.Generation
		case !c.Replicas[0].Running() || !c.Replicas[1].Running():
			_ = c.StartReplicas(ctx)
		}
	}
}

func down(ctx context.Context) error {
	if control, err := new(net.Dialer).DialContext(ctx, "unix", socket); err == nil {
		_, _ = io.Copy(io.Discard, control)
		control.Close()
		fmt.Println("Stopped the cluster.")
	}
	return os.RemoveAll(dir)
}
