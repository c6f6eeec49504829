package cluster

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"
)

const loopback = "127.0.0.1"

// Process is a program that the cluster runs.
type Process struct {
	// Log is the file that has its output.
	Log  string
	cmd  *exec.Cmd
	done chan struct{}
}

func (c *Cluster) spawn(name, path string, env []string, args ...string) (*Process, error) {
	p := &Process{Log: c.path(name + ".log"), cmd: exec.Command(path, args...), done: make(chan struct{})} //nolint:noctx // Stop ends it
	log, err := os.OpenFile(p.Log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.Env, p.cmd.SysProcAttr = log, log, append(os.Environ(), env...), childAttributes()
	if err := p.cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	go func() {
		_ = p.cmd.Wait()
		close(p.done)
	}()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.processes = append(slices.DeleteFunc(c.processes, func(p *Process) bool { return !p.Running() }), p)
	return p, nil
}

// Running reports whether the process has been started and has not exited.
func (p *Process) Running() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// PID is the process's ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal, if the process is running.
func (p *Process) Signal(signal syscall.Signal) {
	if p.Running() {
		_ = p.cmd.Process.Signal(signal)
	}
}

// Kill ends the process at once.
func (p *Process) Kill() { p.end(syscall.SIGKILL) }

// Stop ends the process as a kubelet would.
func (p *Process) Stop() { p.end(syscall.SIGTERM) }

func (p *Process) end(signal syscall.Signal) {
	if !p.Running() {
		return
	}
	p.Signal(signal)
	select {
	case <-p.done:
	case <-time.After(40 * time.Second):
		p.Kill()
	}
}

// KeepBusy has some processes use all the processor time that they get, until ctx ends or the test's process does.
func KeepBusy(ctx context.Context, processes int) error {
	for range processes {
		busy := exec.CommandContext(ctx, "sh", "-c", "while kill -0 $PPID; do :; done")
		if err := busy.Start(); err != nil {
			return err
		}
		go func() { _ = busy.Wait() }()
	}
	return nil
}

// await polls until check succeeds, and gives up early if the process exits.
func await(ctx context.Context, what string, p *Process, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for {
		err := check()
		if err == nil {
			return nil
		}
		if ctx.Err() != nil || p != nil && !p.Running() {
			var tail []byte
			if p != nil {
				log, _ := os.ReadFile(p.Log)
				tail = log[max(len(log)-3000, 0):]
			}
			return fmt.Errorf("waiting for %s: %w\n%s", what, err, tail)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

var ports struct {
	sync.Mutex
	next int
}

// freePort picks a port below the range of outgoing connections, so that it is still free
// when a process that was killed comes back for it.
func freePort() int {
	ports.Lock()
	defer ports.Unlock()
	if ports.next == 0 {
		ports.next = 20000 + os.Getpid()%240*50
	}
	for {
		ports.next++
		if listener, err := listen(ports.next); err == nil {
			listener.Close()
			return ports.next
		}
	}
}

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

func listen(port int) (net.Listener, error) {
	return new(net.ListenConfig).Listen(context.Background(), "tcp", address(port))
}
