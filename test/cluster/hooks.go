package cluster

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

type closeFunc func()

func (f closeFunc) Close() error { f(); return nil }

// runHooks stands in for a kubelet: it runs the pod of the chart's uninstall hook as a process.
func (c *Cluster) runHooks(context.Context) error {
	ctx, cancel := context.WithCancel(context.Background())
	c.closers = append(c.closers, closeFunc(cancel))
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(c.Kube.CoreV1().RESTClient(), "pods", Namespace, fields.Everything()),
		ObjectType:    &corev1.Pod{},
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: func(obj any) {
			if pod := obj.(*corev1.Pod); pod.Labels["app.kubernetes.io/name"] == "plimsoll-uninstall" {
				if err := c.runHook(ctx, pod); err != nil {
					fmt.Fprintln(c.Progress, "The uninstall hook could not be run:", err)
				}
			}
		}},
	})
	go informer.RunWithContext(ctx)
	return nil
}

func (c *Cluster) runHook(ctx context.Context, pod *corev1.Pod) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	config, err := c.ServiceAccount(ctx, Namespace, pod.Spec.ServiceAccountName)
	if err != nil {
		return err
	}
	kubeconfig := c.path("pki", "uninstall.kubeconfig")
	if err := writeKubeconfig(config, kubeconfig); err != nil {
		return err
	}
	p, err := c.spawn("uninstall", c.Bin("apiserver"), nil, append(pod.Spec.Containers[0].Args, "--kubeconfig="+kubeconfig)...)
	if err != nil {
		return err
	}
	phase := corev1.PodFailed
	if <-p.done; p.cmd.ProcessState.Success() {
		phase = corev1.PodSucceeded
	}
	_, err = c.Kube.CoreV1().Pods(Namespace).Patch(ctx, pod.Name, types.MergePatchType, fmt.Appendf(nil, `{"status": {"phase": %q}}`, phase), metav1.PatchOptions{}, "status")
	return err
}
