// Package cluster runs a real Kubernetes control plane on loopback, with Plimsoll installed.
//
// There is no kubelet. Pods stay Pending, and this package runs Plimsoll's replicas itself, as
// the installed Deployment describes them. Package node adds a kubelet to the same control plane.
package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Options says what a cluster has besides Plimsoll.
type Options struct {
	// Dir holds the cluster's data, logs and programs.
	Dir      string
	Progress io.Writer

	KEDA bool
	// PlainManifest installs artifacts/manifest in place of the chart, which spares building Helm.
	PlainManifest bool
	// Values are chart values, as YAML documents that override one another.
	Values []string
	// Env is added to the replicas' environment.
	Env []string
	// CRDs are applied before the controller manager starts, which is slow to learn of them later.
	CRDs string
	// NoControllers leaves the controller manager out.
	NoControllers bool
	// Intercept puts a proxy between each replica and kube-apiserver.
	Intercept bool
}

// Cluster is a running cluster.
type Cluster struct {
	Options
	// Admin is in system:masters. Kubeconfig is the same as a file.
	Admin      *rest.Config
	Kubeconfig string
	Kube       kubernetes.Interface
	Replicas   []*Replica
	// EtcdURL leads to what kube-apiserver stores.
	EtcdURL string
	// DialURL serves the dial to KEDA's metrics-api trigger.
	DialURL string

	ca                    *Authority
	etcd, apiserver       *Process
	apiserverArgs         []string
	keda                  []*Process
	servicePort, kedaPort int
	nodeAddress           string
	closers               []io.Closer
	mu                    sync.Mutex
	processes             []*Process
}

// Start returns once everything is ready.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	c := newCluster(options)
	steps := []func(context.Context) error{c.link, c.startControlPlane, c.startDial, c.startPlimsoll}
	if c.KEDA {
		steps = append(steps, c.StartKEDA)
	}
	if !c.NoControllers {
		// It learns of new API groups only every 30 seconds, so it comes last.
		steps = append(steps, c.startControllerManager, c.runHooks)
	}
	return c.start(ctx, steps...)
}

func newCluster(options Options) *Cluster {
	c := &Cluster{Options: options, ca: NewAuthority("cluster-ca"), servicePort: freePort(), kedaPort: freePort()}
	c.Progress = cmp.Or[io.Writer](c.Progress, os.Stderr)
	return c
}

func (c *Cluster) start(ctx context.Context, steps ...func(context.Context) error) (*Cluster, error) {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			c.Stop()
			return nil, err
		}
	}
	return c, nil
}

// Stop ends every process and server of the cluster. Its directory stays.
func (c *Cluster) Stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, closer := range c.closers {
		closer.Close()
	}
	for _, p := range c.processes {
		p.Kill()
	}
}

func (c *Cluster) path(elements ...string) string {
	return filepath.Join(append([]string{c.Dir}, elements...)...)
}

// Bin is the path of one of the cluster's programs.
func (c *Cluster) Bin(name string) string { return c.path("bin", name) }

// link gathers the programs in the cluster's directory.
func (c *Cluster) link(ctx context.Context) error {
	if err := os.MkdirAll(c.path("bin"), 0o755); err != nil {
		return err
	}
	names := []string{"etcd", "kube-apiserver", "kubectl"}
	if !c.NoControllers {
		names = append(names, "kube-controller-manager")
	}
	if !c.PlainManifest {
		names = append(names, "helm")
	}
	if c.KEDA {
		names = append(names, "keda-operator", "keda-adapter")
	}
	for _, name := range names {
		path, err := Tool(ctx, name, c.Progress)
		if err != nil {
			return err
		}
		if err := os.Symlink(path, c.Bin(name)); err != nil {
			return err
		}
	}
	if server := os.Getenv("PLIMSOLL_BIN"); server != "" {
		return errors.Join(os.Symlink(filepath.Join(server, "apiserver"), c.Bin("apiserver")),
			os.Symlink(filepath.Join(server, "kubectl-plimsoll"), c.Bin("kubectl-plimsoll")))
	}
	return build(ctx, "Plimsoll", Root(), c.Progress, "-ldflags=-s -w", "-o", c.path("bin")+"/", "./cmd/...")
}

// Run runs one of the cluster's programs as admin, and returns all that it printed.
func (c *Cluster) Run(ctx context.Context, stdin, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, c.Bin(program), args...)
	cmd.Dir, cmd.Stdin = Root(), strings.NewReader(stdin)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig, "KUBECACHEDIR="+c.path("kubectl-cache"),
		"PATH="+c.path("bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %s", program, strings.Join(args, " "), err, bytes.TrimSpace(out))
	}
	return string(out), err
}

// Apply applies manifests as admin.
func (c *Cluster) Apply(ctx context.Context, manifests string) error {
	_, err := c.Run(ctx, manifests, "kubectl", "apply", "--server-side", "--force-conflicts", "--validate=false", "-f", "-")
	return err
}

// ServiceAccount returns the credentials of a ServiceAccount that exists.
func (c *Cluster) ServiceAccount(ctx context.Context, namespace, name string) (*rest.Config, error) {
	token, err := c.Kube.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, name, &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(365 * 24 * 3600))},
	}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	config := rest.AnonymousClientConfig(c.Admin)
	config.BearerToken = token.Status.Token
	return config, nil
}

// User returns the credentials of a user.
func (c *Cluster) User(name string, groups ...string) *rest.Config {
	config, pair := rest.AnonymousClientConfig(c.Admin), c.ca.Issue(name, groups...)
	config.CertData, config.KeyData = pair.Cert, pair.Key
	return config
}

func writeKubeconfig(config *rest.Config, path string) error {
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"local": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"local": {Token: config.BearerToken, ClientCertificateData: config.CertData, ClientKeyData: config.KeyData}},
		Contexts:       map[string]*clientcmdapi.Context{"local": {Cluster: "local", AuthInfo: "local"}},
		CurrentContext: "local",
	}, path)
}
