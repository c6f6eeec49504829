package cluster

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"syscall"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

const (
	serviceRange = "10.96.0.0/16"
	// kubernetesService is the first address of serviceRange, at which pods reach kube-apiserver.
	kubernetesService = "10.96.0.1"
)

func (c *Cluster) startControlPlane(ctx context.Context) error {
	fmt.Fprintln(c.Progress, "Starting etcd and kube-apiserver")
	etcd, peer, port := "http://"+address(freePort()), "http://"+address(freePort()), freePort()
	c.EtcdURL = etcd
	var err error
	c.etcd, err = c.spawn("etcd", c.Bin("etcd"), nil, "--data-dir="+c.path("etcd"), "--unsafe-no-fsync", "--log-level=warn",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	if err := errors.Join(err, c.ca.writeDir(c.path("pki", "server"), "kubernetes"),
		NewAuthority("front-proxy-ca").writeDir(c.path("pki", "proxy"), "front-proxy")); err != nil {
		return err
	}
	server, proxy := c.path("pki", "server")+"/", c.path("pki", "proxy")+"/"
	c.apiserverArgs = []string{
		"--etcd-servers=" + etcd, fmt.Sprint("--secure-port=", port), "--service-cluster-ip-range=" + serviceRange,
		"--tls-cert-file=" + server + "tls.crt", "--tls-private-key-file=" + server + "tls.key", "--client-ca-file=" + server + "ca.crt",
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + server + "tls.crt", "--service-account-signing-key-file=" + server + "tls.key",
		"--proxy-client-cert-file=" + proxy + "tls.crt", "--proxy-client-key-file=" + proxy + "tls.key",
		"--requestheader-client-ca-file=" + proxy + "ca.crt", "--requestheader-allowed-names=front-proxy",
		"--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
	}
	if c.nodeAddress == "" {
		// No other endpoint reconciler accepts a loopback address.
		c.apiserverArgs = append(c.apiserverArgs, "--bind-address="+loopback, "--advertise-address="+loopback,
			"--endpoint-reconciler-type=none", "--authorization-mode=RBAC")
	} else {
		// It listens on every address here, and all of them belong to the node's own network namespace.
		c.apiserverArgs = append(c.apiserverArgs, "--advertise-address="+c.nodeAddress, "--authorization-mode=Node,RBAC",
			"--kubelet-preferred-address-types=InternalIP",
			"--kubelet-client-certificate="+server+"tls.crt", "--kubelet-client-key="+server+"tls.key")
	}
	c.Admin = &rest.Config{Host: "https://" + address(port), TLSClientConfig: rest.TLSClientConfig{CAData: c.ca.PEM}, QPS: -1}
	c.Admin, c.Kubeconfig = c.User("admin", "system:masters"), c.path("kubeconfig")
	if c.Kube, err = kubernetes.NewForConfig(c.Admin); err != nil {
		return err
	}
	if err := errors.Join(writeKubeconfig(c.Admin, c.Kubeconfig), c.RestartAPIServer(ctx)); err != nil || c.CRDs == "" {
		return err
	}
	return c.Apply(ctx, c.CRDs)
}

// APIServer is the kube-apiserver that runs now.
func (c *Cluster) APIServer() *Process { return c.apiserver }

// RestartAPIServer kills kube-apiserver, and returns once the next one is ready.
func (c *Cluster) RestartAPIServer(ctx context.Context) (err error) {
	c.apiserver.Kill()
	if c.apiserver, err = c.spawn("kube-apiserver", c.Bin("kube-apiserver"), nil, c.apiserverArgs...); err != nil {
		return err
	}
	return await(ctx, "kube-apiserver", c.apiserver, func() error { return c.get(ctx, "/readyz") })
}

// SnapshotEtcd copies etcd's data. restore starts etcd on that copy and restarts kube-apiserver, so every
// resourceVersion goes back. A controller manager would not get over that.
func (c *Cluster) SnapshotEtcd() (restore func(context.Context) error, err error) {
	c.etcd.Signal(syscall.SIGSTOP)
	defer c.etcd.Signal(syscall.SIGCONT)
	return func(ctx context.Context) (err error) {
		c.apiserver.Kill()
		c.etcd.Kill()
		if err := errors.Join(os.RemoveAll(c.path("etcd")), os.Rename(c.path("snapshot"), c.path("etcd"))); err != nil {
			return err
		} else if c.etcd, err = c.spawn("etcd", c.Bin("etcd"), nil, c.etcd.cmd.Args[1:]...); err != nil {
			return err
		}
		return c.RestartAPIServer(ctx)
	}, os.CopyFS(c.path("snapshot"), os.DirFS(c.path("etcd")))
}

func (c *Cluster) get(ctx context.Context, path string) error {
	return c.Kube.Discovery().RESTClient().Get().AbsPath(path).MaxRetries(0).Do(ctx).Error()
}

// awaitGroup waits until discovery lists an aggregated API's resources.
func (c *Cluster) awaitGroup(ctx context.Context, groupVersion string, p *Process) error {
	return await(ctx, groupVersion, p, func() error {
		if err := c.get(ctx, "/apis/"+groupVersion); err != nil {
			return err
		}
		_, lists, _ := c.Kube.Discovery().ServerGroupsAndResources()
		for _, list := range lists {
			if list.GroupVersion == groupVersion {
				return nil
			}
		}
		return errors.New("discovery does not list it")
	})
}

// aggregate points an API at a local port. The certificate names <name>.<namespace>.svc.
func (c *Cluster) aggregate(ctx context.Context, group, version, namespace, name string, port int) error {
	return c.Apply(ctx, fmt.Sprintf(`
apiVersion: v1
kind: Service
metadata: {namespace: %[3]s, name: %[4]s}
spec: {type: ExternalName, externalName: localhost}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: %[2]s.%[1]s}
spec: {group: %[1]s, version: %[2]s, groupPriorityMinimum: 100, versionPriority: 100, service: {namespace: %[3]s, name: %[4]s, port: %[5]d}, caBundle: %[6]s}
`, group, version, namespace, name, port, base64.StdEncoding.EncodeToString(c.ca.PEM)))
}

func (c *Cluster) startControllerManager(ctx context.Context) error {
	fmt.Fprintln(c.Progress, "Starting kube-controller-manager")
	kubeconfig, err := c.KubeconfigOf("system:kube-controller-manager")
	if err != nil {
		return err
	}
	p, err := c.spawn("kube-controller-manager", c.Bin("kube-controller-manager"), nil,
		"--kubeconfig="+kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=500",
		"--root-ca-file="+c.CAFile(), "--flex-volume-plugin-dir="+c.path("volume-plugins"),
		// Without a kubelet, tests bind pods to a node that does not exist, and this one would delete them.
		"--controllers=*,-pod-garbage-collector-controller",
		// With a key, it fills in the Secrets that ask for a ServiceAccount's token.
		"--service-account-private-key-file="+c.path("pki", "server", "tls.key"),
		// So that the HPA calls under its usual identity.
		"--use-service-account-credentials",
		"--horizontal-pod-autoscaler-sync-period=1s", "--horizontal-pod-autoscaler-downscale-stabilization=1s")
	if err != nil {
		return err
	}
	return await(ctx, "kube-controller-manager", p, func() error {
		_, err := c.Kube.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}
