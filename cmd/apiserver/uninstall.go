package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/plimsoll-io/plimsoll/internal/cluster/discover"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/plugin/adopt"
	"github.com/plimsoll-io/plimsoll/internal/plugin/snapshot"
)

// Together these stay well inside the five minutes that Helm waits for a hook.
const (
	revertTime = 3 * time.Minute
	eventsTime = 30 * time.Second
)

// uninstallCommand is what the chart's pre-delete hook runs. It never fails, since Helm could then
// neither upgrade the release nor uninstall it.
func uninstallCommand() *cobra.Command {
	var kubeconfig string
	command := &cobra.Command{
		Use:   "uninstall",
		Short: "End redirects and point autoscalers back at their workloads, as helm uninstall does first",
		Args:  cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) {
			defer func() {
				if cause := recover(); cause != nil {
					klog.ErrorS(nil, "The hook panicked", "cause", cause)
				}
			}()
			if err := uninstall(command.Context(), kubeconfig); err != nil {
				klog.ErrorS(err, "Some autoscalers may still target Scalers; run kubectl plimsoll adopt --all -A --revert")
			}
		},
	}
	command.Flags().StringVar(&kubeconfig, "kubeconfig", "", "The host cluster, if Plimsoll runs outside it.")
	return command
}

func uninstall(ctx context.Context, kubeconfig string) error {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1
	kube, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	reverting, cancel := context.WithTimeout(ctx, revertTime)
	defer cancel()
	left, err := adopt.Uninstall(reverting, snapshot.Cluster{
		Finder:  discover.Finder{Discovery: kube.Discovery(), Dynamic: dynamic.NewForConfigOrDie(config)},
		Skipped: func(err error) { klog.ErrorS(err, "Something could not be read") },
	})
	telling, cancel := context.WithTimeout(ctx, eventsTime)
	defer cancel()
	for _, l := range left {
		klog.InfoS(l.Reason, "object", klog.KRef(l.Subject.Namespace, l.Subject.Name), "message", l.Message)
		_, untold := kube.EventsV1().Events(l.Subject.Namespace).Create(telling, &eventsv1.Event{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "plimsoll-uninstall-"}, Regarding: l.Subject, EventTime: metav1.NowMicro(),
			Type: corev1.EventTypeWarning, Action: "Uninstall", Reason: l.Reason, Note: text.Truncate(text.Line(l.Message), 1000),
			ReportingController: "plimsoll.io/plimsoll", ReportingInstance: "uninstall",
		}, metav1.CreateOptions{})
		err = errors.Join(err, untold)
	}
	return err
}
