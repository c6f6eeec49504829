package cluster

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

// Replica is one of Plimsoll's processes.
type Replica struct {
	*Process
	cluster *Cluster
	name    string
	port    int

	// release is set while the replica runs an earlier version. It then keeps the pod that it
	// first had, as a pod of the old ReplicaSet does while the Deployment moves on.
	release *Release
	pod     corev1.PodSpec

	probe       atomic.Pointer[discovery.DiscoveryClient]
	proxyURL    string
	interceptor atomic.Pointer[Interceptor]
}

// Launch starts the replica with the arguments, environment and ServiceAccount of the
// installed Deployment, unless it is running.
func (r *Replica) Launch(ctx context.Context) error {
	if r.Running() {
		return nil
	}
	c := r.cluster
	deployment, err := c.Kube.AppsV1().Deployments(Namespace).Get(ctx, "plimsoll", metav1.GetOptions{})
	if err != nil {
		return err
	}
	if r.release == nil || r.Process == nil {
		r.pod = deployment.Spec.Template.Spec
	}
	// With no node, whatever plays a pod listens on loopback.
	pod, program, local := r.pod, c.Bin("apiserver"), []string{"--probe-loopback"}
	if r.release != nil {
		program, local = r.release.Bin("apiserver"), nil
	}
	config, err := c.ServiceAccount(ctx, Namespace, pod.ServiceAccountName)
	if err != nil {
		return err
	}
	if r.proxyURL != "" {
		config.Host = r.proxyURL
	}
	kubeconfig := c.path("pki", r.name+".kubeconfig")
	if err := writeKubeconfig(config, kubeconfig); err != nil {
		return err
	}
	env := slices.Clone(c.Env)
	for _, variable := range pod.Containers[0].Env {
		env = append(env, variable.Name+"="+variable.Value)
	}
	r.Process, err = c.spawn(r.name, program, env, append(slices.Concat(pod.Containers[0].Args, local), "--kubeconfig="+kubeconfig,
		"--cert-dir="+c.path("pki", r.name), "--bind-address="+loopback, fmt.Sprint("--secure-port=", r.port))...)
	return err
}

// Start launches the replica and waits until it is ready.
func (r *Replica) Start(ctx context.Context) error {
	if err := r.Launch(ctx); err != nil {
		return err
	}
	return await(ctx, r.name, r.Process, func() error {
		config, err := r.Direct(ctx, r.cluster.Admin)
		if err != nil {
			return err
		}
		probe, err := discovery.NewDiscoveryClientForConfig(config)
		if err != nil {
			return err
		}
		r.probe.Store(probe)
		if err := r.Ready(ctx); err != nil {
			return err
		}
		// k8s.io/apiserver loads its client CAs a moment after it begins to serve. A connection from before
		// that may have sent no certificate, and client-go would share it with every later client.
		if _, err = r.Get(ctx, "/apis"); err != nil {
			utilnet.CloseIdleConnectionsFor(probe.RESTClient().(*rest.RESTClient).Client.Transport)
		}
		return err
	})
}

// Upgrade replaces a replica of a release with one of the working tree.
func (r *Replica) Upgrade(ctx context.Context) error {
	r.Stop()
	r.release = nil
	return r.Start(ctx)
}

// Direct returns credentials that reach this replica without passing kube-apiserver.
func (r *Replica) Direct(ctx context.Context, as *rest.Config) (*rest.Config, error) {
	secret, err := r.cluster.Secret(ctx)
	if err != nil {
		return nil, err
	}
	config := rest.CopyConfig(as)
	config.Host, config.ServerName, config.CAData = "https://"+address(r.port), "plimsoll."+Namespace+".svc", secret.Data["ca.crt"]
	return config, nil
}

// Get fetches a path from the replica, as admin.
func (r *Replica) Get(ctx context.Context, path string) ([]byte, error) {
	probe := r.probe.Load()
	if probe == nil {
		return nil, fmt.Errorf("%s has not started", r.name)
	}
	return probe.RESTClient().Get().RequestURI(path).MaxRetries(0).DoRaw(ctx)
}

// Ready is the readiness probe.
func (r *Replica) Ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if body, err := r.Get(ctx, "/readyz"); err != nil {
		return fmt.Errorf("%w: %s", err, body)
	}
	return nil
}

// Metric adds up the replica's counters or gauges of a name that have the given labels.
func (r *Replica) Metric(ctx context.Context, name string, labels map[string]string) (float64, error) {
	page, err := r.Get(ctx, "/metrics")
	if err != nil {
		return 0, err
	}
	return Sum(page, name, labels)
}

// Sum is Metric for any page of metrics.
func Sum(page []byte, name string, labels map[string]string) (sum float64, err error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(page))
	if err != nil {
		return 0, err
	} else if families[name] == nil {
		return 0, fmt.Errorf("there is no metric %s", name)
	}
	for _, metric := range families[name].GetMetric() {
		differs := func(l *dto.LabelPair) bool { want, ok := labels[l.GetName()]; return ok && want != l.GetValue() }
		if !slices.ContainsFunc(metric.GetLabel(), differs) {
			sum += metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
		}
	}
	return sum, nil
}
