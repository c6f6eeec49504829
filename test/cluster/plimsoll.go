package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"
)

// Namespace is where Plimsoll is installed.
const Namespace = "plimsoll-system"

// localValues shortens what is only there to wait for a real cluster.
const localValues = `
service: {port: %d}
shutdownDelaySeconds: 1
`

func (c *Cluster) startPlimsoll(ctx context.Context) error { return c.startVersion(ctx, nil) }

// startVersion installs and starts a release or, given nil, the working tree.
func (c *Cluster) startVersion(ctx context.Context, release *Release) error {
	fmt.Fprintln(c.Progress, "Installing Plimsoll")
	for i := range 2 {
		r := &Replica{cluster: c, name: fmt.Sprint("plimsoll-", i), port: freePort(), release: release}
		if c.Intercept {
			if err := r.startProxy(); err != nil {
				return err
			}
		}
		c.Replicas = append(c.Replicas, r)
	}
	if err := c.startBalancer(); err != nil {
		return err
	}
	source := Root()
	if release != nil {
		source = release.Dir
	}
	if err := c.install(ctx, source, nil, nil); err != nil {
		return err
	}
	return c.StartReplicas(ctx)
}

// Install installs or upgrades Plimsoll, with values on top of the cluster's own. It leaves
// the replicas as they are.
func (c *Cluster) Install(ctx context.Context, values ...string) error {
	return c.InstallWith(ctx, nil, values...)
}

// InstallWith is Install with more flags for Helm.
func (c *Cluster) InstallWith(ctx context.Context, flags []string, values ...string) error {
	return c.install(ctx, Root(), flags, values)
}

func (c *Cluster) install(ctx context.Context, source string, flags, values []string) error {
	namespace, err := os.ReadFile(filepath.Join(source, "artifacts", "manifest", "namespace.yaml"))
	if err != nil {
		return err
	}
	if err := c.Apply(ctx, string(namespace)); err != nil {
		return err
	}
	if c.PlainManifest {
		err = c.applyManifest(ctx, source)
	} else {
		err = c.helmInstall(ctx, source, flags, values)
	}
	if err != nil {
		return err
	}
	// With no pods, this is how the Service comes to lead to the balancer.
	_, err = c.Kube.CoreV1().Services(Namespace).Patch(ctx, "plimsoll", types.MergePatchType,
		[]byte(`{"spec": {"type": "ExternalName", "externalName": "localhost"}}`), metav1.PatchOptions{})
	return err
}

func (c *Cluster) applyManifest(ctx context.Context, source string) error {
	manifest, err := c.Run(ctx, "", "kubectl", "kustomize", filepath.Join(source, "artifacts", "manifest"))
	if err != nil {
		return err
	}
	return c.Apply(ctx, strings.ReplaceAll(manifest, "port: 443", fmt.Sprint("port: ", c.servicePort)))
}

func (c *Cluster) helmInstall(ctx context.Context, source string, flags, values []string) error {
	args := []string{"upgrade", "--install", "plimsoll", filepath.Join(source, "artifacts", "chart"), "--namespace", Namespace}
	for i, document := range slices.Concat([]string{fmt.Sprintf(localValues, c.servicePort)}, c.Values, values) {
		file := c.path(fmt.Sprintf("values-%d.yaml", i))
		if err := os.WriteFile(file, []byte(document), 0o600); err != nil {
			return err
		}
		args = append(args, "--values", file)
	}
	_, err := c.Run(ctx, "", "helm", append(args, flags...)...)
	return err
}

// SaveChart writes a copy of the chart whose defaults fit this cluster, so that it can be upgraded with no values but the user's.
func (c *Cluster) SaveChart(dir string) error {
	source := filepath.Join(Root(), "artifacts", "chart")
	defaults, err := os.ReadFile(filepath.Join(source, "values.yaml"))
	var values map[string]json.RawMessage
	if err := errors.Join(err, yaml.Unmarshal(defaults, &values), yaml.Unmarshal(fmt.Appendf(nil, localValues, c.servicePort), &values)); err != nil {
		return err
	}
	merged, err := yaml.Marshal(values)
	return errors.Join(err, os.CopyFS(dir, os.DirFS(source)), os.WriteFile(filepath.Join(dir, "values.yaml"), merged, 0o600))
}

// StartReplicas starts those that are not running, and waits until Scalers are served.
func (c *Cluster) StartReplicas(ctx context.Context) error {
	errs := make([]error, len(c.Replicas))
	var wg sync.WaitGroup
	for i, r := range c.Replicas {
		wg.Go(func() { errs[i] = r.Start(ctx) })
	}
	wg.Wait()
	if err := errors.Join(errs...); err != nil {
		return err
	}
	const path = "/apis/apiregistration.k8s.io/v1/apiservices/v1alpha1.autoscaling.plimsoll.io"
	if c.get(ctx, "/apis/autoscaling.plimsoll.io/v1alpha1") != nil {
		// A real Service's endpoints would change, which makes kube-apiserver look again at once.
		nudge := fmt.Appendf(nil, `{"metadata": {"annotations": {"replicas": "%d"}}}`, c.Replicas[0].PID())
		if err := c.Kube.Discovery().RESTClient().Patch(types.MergePatchType).AbsPath(path).Body(nudge).Do(ctx).Error(); err != nil {
			return err
		}
	}
	if err := c.awaitGroup(ctx, "autoscaling.plimsoll.io/v1alpha1", c.Replicas[0].Process); err != nil {
		return err
	}
	return c.AwaitGuard(ctx)
}

// AwaitGuard waits until the leader has given each of the guard's webhooks a path.
func (c *Cluster) AwaitGuard(ctx context.Context) error {
	return await(ctx, "the guard's webhooks", nil, func() error {
		for _, resource := range []string{"mutatingwebhookconfigurations", "validatingwebhookconfigurations"} {
			data, err := c.Kube.AdmissionregistrationV1().RESTClient().Get().Resource(resource).Name("plimsoll").DoRaw(ctx)
			var config registration.MutatingWebhookConfiguration
			if apierrors.IsNotFound(err) {
				continue
			} else if err := cmp.Or(err, json.Unmarshal(data, &config)); err != nil {
				return err
			}
			for _, w := range config.Webhooks {
				if w.ClientConfig.Service.Path == nil {
					return fmt.Errorf("%s has no path", w.Name)
				}
			}
		}
		return nil
	})
}

// Secret returns the Secret with the certificate that the installed Deployment uses.
func (c *Cluster) Secret(ctx context.Context) (*corev1.Secret, error) {
	deployment, err := c.Kube.AppsV1().Deployments(Namespace).Get(ctx, "plimsoll", metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	for _, arg := range deployment.Spec.Template.Spec.Containers[0].Args {
		if name, ok := strings.CutPrefix(arg, "--cert-secret="); ok {
			return c.Kube.CoreV1().Secrets(Namespace).Get(ctx, name, metav1.GetOptions{})
		}
	}
	return nil, errors.New("the Deployment has no --cert-secret")
}

// KillReplicas ends all replicas at once.
func (c *Cluster) KillReplicas() {
	for _, r := range c.Replicas {
		r.Kill()
	}
}

// Roll restarts the replicas one after the other.
func (c *Cluster) Roll(ctx context.Context) error {
	for _, r := range c.Replicas {
		r.Stop()
		if err := r.Start(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Leader returns the replica that runs the controllers.
func (c *Cluster) Leader(ctx context.Context) (leader *Replica, err error) {
	err = await(ctx, "a leader", nil, func() error {
		for _, r := range c.Replicas {
			if n, _ := r.Metric(ctx, "leader_election_master_status", nil); n == 1 {
				leader = r
				return nil
			}
		}
		return errors.New("no replica leads")
	})
	return leader, err
}
