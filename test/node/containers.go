package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/plimsoll-io/plimsoll/test/image"
)

// IdleImage is on every node. It runs until it is stopped, and given an argument such as :8080
// it answers HTTP there with its pod's name.
const IdleImage = "idle:1"

// snapshotter copies an image's files for each container, which works on any file system.
const snapshotter = "native"

func (n *Node) ctr(ctx context.Context, args ...string) error {
	_, err := n.Run(ctx, "", "ctr", append([]string{"--namespace=k8s.io"}, args...)...)
	return err
}

// Load puts an image on the node. Avoid the tag latest, which makes a kubelet try to pull.
func (n *Node) Load(ctx context.Context, tag string, img v1.Image) error {
	archive, err := os.CreateTemp(n.Dir, "image-*.tar")
	if err != nil {
		return err
	}
	defer os.Remove(archive.Name())
	_, err = image.Save(archive.Name(), tag, img)
	if err := errors.Join(err, archive.Close()); err != nil {
		return err
	}
	return n.ctr(ctx, "images", "import", "--snapshotter="+snapshotter, archive.Name())
}

// LoadProgram puts a static program on the node, as the entry point of an image. It runs as user
// 65532, so it needs a volume for whatever it writes.
func (n *Node) LoadProgram(ctx context.Context, tag, program string) error {
	img, err := image.Of(program, filepath.Base(program))
	if err != nil {
		return err
	}
	return n.Load(ctx, tag, img)
}

// PID returns the process of a pod's first container, as the tests see it in /proc.
func (n *Node) PID(pod *corev1.Pod) (int, error) {
	if len(pod.Status.ContainerStatuses) == 0 || pod.Status.ContainerStatuses[0].State.Running == nil {
		return 0, fmt.Errorf("pod %s has no running container", pod.Name)
	}
	id := strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
	pid, err := os.ReadFile(filepath.Join("/run/containerd/io.containerd.runtime.v2.task/k8s.io", id, "init.pid"))
	if err != nil {
		return 0, fmt.Errorf("finding the process of pod %s: %w", pod.Name, err)
	}
	return strconv.Atoi(string(pid))
}

// Signal sends a signal to a pod's first container, without the kubelet's knowledge. SIGKILL is a
// crash, and SIGSTOP freezes it until SIGCONT.
func (n *Node) Signal(pod *corev1.Pod, signal syscall.Signal) error {
	pid, err := n.PID(pod)
	if err != nil {
		return err
	}
	return syscall.Kill(pid, signal)
}
