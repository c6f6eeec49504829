package cluster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// PodPort is where ServePod listens. The pod must declare it.
const PodPort = 18080

// ServePod plays a pod's server until ctx ends, at a loopback address of its own.
func ServePod(ctx context.Context, handler http.Handler) (ip string, err error) {
	ip = fmt.Sprintf("127.%d.%d.%d", 1+rand.IntN(250), rand.IntN(250), 1+rand.IntN(250))
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint(ip, ":", PodPort))
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	context.AfterFunc(ctx, func() { _ = server.Close() })
	return ip, nil
}

// Answer is ServePod, and gives a pod that address.
func (c *Cluster) Answer(ctx context.Context, pod *corev1.Pod, handler http.Handler) error {
	ip, err := ServePod(ctx, handler)
	if err != nil {
		return err
	}
	_, err = c.Kube.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType,
		fmt.Appendf(nil, `{"status": {"podIP": %q, "podIPs": [{"ip": %[1]q}]}}`, ip), metav1.PatchOptions{}, "status")
	return err
}
