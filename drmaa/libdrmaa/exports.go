package main

// #include "host.h"
import "C"

import "github.com/gridwright/gridwright/drmaa/libdrmaa/internal/binding"

// These are the other halves of the functions in drmaa.c. The caller waits for the
// answer, so its arguments stay valid for a goroutine.

//export libdrmaa_init
func libdrmaa_init(c *C.struct_call, contact *C.char) {
	adoptEnvironment()
	go answer(c, func() error { return lib.Init(text(contact)) })
}

//export libdrmaa_exit
func libdrmaa_exit(c *C.struct_call) {
	go answer(c, lib.Exit)
}

//export libdrmaa_contact
func libdrmaa_contact(c *C.struct_call, out *C.char, size C.size_t) {
	answer(c, func() error { return lib.Contact(buffer(out, size)) })
}

//export libdrmaa_version
func libdrmaa_version(c *C.struct_call, major, minor *C.uint) {
	answer(c, func() error { return binding.Version((*uint32)(major), (*uint32)(minor)) })
}

//export libdrmaa_system
func libdrmaa_system(c *C.struct_call, out *C.char, size C.size_t) {
	answer(c, func() error { return buffer(out, size).Put(binding.System) })
}

//export libdrmaa_implementation
func libdrmaa_implementation(c *C.struct_call, out *C.char, size C.size_t) {
	answer(c, func() error { return buffer(out, size).Put(binding.Implementation()) })
}

//export libdrmaa_next_name
func libdrmaa_next_name(c *C.struct_call, list C.uintptr_t, out *C.char, size C.size_t) {
	answer(c, func() error { return lib.Next(binding.Names, binding.Handle(list), buffer(out, size)) })
}

//export libdrmaa_next_value
func libdrmaa_next_value(c *C.struct_call, list C.uintptr_t, out *C.char, size C.size_t) {
	answer(c, func() error { return lib.Next(binding.Values, binding.Handle(list), buffer(out, size)) })
}

//export libdrmaa_next_id
func libdrmaa_next_id(c *C.struct_call, list C.uintptr_t, out *C.char, size C.size_t) {
	answer(c, func() error { return lib.Next(binding.JobIDs, binding.Handle(list), buffer(out, size)) })
}

//export libdrmaa_count_names
func libdrmaa_count_names(c *C.struct_call, list C.uintptr_t, out *C.int) {
	answer(c, func() error { return lib.Count(binding.Names, binding.Handle(list), (*int32)(out)) })
}

//export libdrmaa_count_values
func libdrmaa_count_values(c *C.struct_call, list C.uintptr_t, out *C.int) {
	answer(c, func() error { return lib.Count(binding.Values, binding.Handle(list), (*int32)(out)) })
}

//export libdrmaa_count_ids
func libdrmaa_count_ids(c *C.struct_call, list C.uintptr_t, out *C.int) {
	answer(c, func() error { return lib.Count(binding.JobIDs, binding.Handle(list), (*int32)(out)) })
}

//export libdrmaa_release
func libdrmaa_release(c *C.struct_call, list C.uintptr_t) {
	answer(c, func() error { return lib.Release(binding.Handle(list)) })
}

//export libdrmaa_allocate
func libdrmaa_allocate(c *C.struct_call, out *C.uintptr_t) {
	answer(c, func() error { return lib.Allocate(handleOut(out)) })
}

//export libdrmaa_delete
func libdrmaa_delete(c *C.struct_call, jt C.uintptr_t) {
	answer(c, func() error { return lib.Delete(binding.Handle(jt)) })
}

//export libdrmaa_names
func libdrmaa_names(c *C.struct_call, out *C.uintptr_t) {
	answer(c, func() error { return lib.Names(handleOut(out)) })
}

//export libdrmaa_vector_names
func libdrmaa_vector_names(c *C.struct_call, out *C.uintptr_t) {
	answer(c, func() error { return lib.VectorNames(handleOut(out)) })
}

//export libdrmaa_set
func libdrmaa_set(c *C.struct_call, jt C.uintptr_t, name, value *C.char) {
	answer(c, func() error { return lib.Set(binding.Handle(jt), text(name), text(value)) })
}

//export libdrmaa_get
func libdrmaa_get(c *C.struct_call, jt C.uintptr_t, name, out *C.char, size C.size_t) {
	answer(c, func() error { return lib.Get(binding.Handle(jt), text(name), buffer(out, size)) })
}

//export libdrmaa_set_vector
func libdrmaa_set_vector(c *C.struct_call, jt C.uintptr_t, name *C.char, values **C.char) {
	answer(c, func() error { return lib.SetVector(binding.Handle(jt), text(name), vector(values)) })
}

//export libdrmaa_get_vector
func libdrmaa_get_vector(c *C.struct_call, jt C.uintptr_t, name *C.char, out *C.uintptr_t) {
	answer(c, func() error { return lib.GetVector(binding.Handle(jt), text(name), handleOut(out)) })
}

//export libdrmaa_run
func libdrmaa_run(c *C.struct_call, out *C.char, size C.size_t, jt C.uintptr_t) {
	adoptEnvironment()
	go answer(c, func() error { return lib.Run(buffer(out, size), binding.Handle(jt)) })
}

//export libdrmaa_run_bulk
func libdrmaa_run_bulk(c *C.struct_call, out *C.uintptr_t, jt C.uintptr_t, start, end, step C.int) {
	adoptEnvironment()
	go answer(c, func() error { return lib.RunBulk(handleOut(out), binding.Handle(jt), int(start), int(end), int(step)) })
}

//export libdrmaa_control
func libdrmaa_control(c *C.struct_call, id *C.char, action C.int) {
	go answer(c, func() error { return lib.Control(text(id), int(action)) })
}

//export libdrmaa_job_ps
func libdrmaa_job_ps(c *C.struct_call, id *C.char, out *C.int) {
	go answer(c, func() error { return lib.JobPs(text(id), (*int32)(out)) })
}

//export libdrmaa_synchronize
func libdrmaa_synchronize(c *C.struct_call, ids **C.char, timeout C.long, dispose C.int) {
	go answer(c, func() error { return lib.Synchronize(vector(ids), int64(timeout), dispose != 0) })
}

//export libdrmaa_wait
func libdrmaa_wait(c *C.struct_call, id, out *C.char, size C.size_t, status *C.int, timeout C.long, usage *C.uintptr_t) {
	go answer(c, func() error {
		return lib.Wait(text(id), int64(timeout), buffer(out, size), (*binding.Status)(status), handleOut(usage))
	})
}

//export libdrmaa_exited
func libdrmaa_exited(c *C.struct_call, out *C.int, status C.int) {
	answer(c, func() error { return binding.Status(status).Exited((*int32)(out)) })
}

//export libdrmaa_exit_status
func libdrmaa_exit_status(c *C.struct_call, out *C.int, status C.int) {
	answer(c, func() error { return binding.Status(status).ExitStatus((*int32)(out)) })
}

//export libdrmaa_signaled
func libdrmaa_signaled(c *C.struct_call, out *C.int, status C.int) {
	answer(c, func() error { return binding.Status(status).Signaled((*int32)(out)) })
}

//export libdrmaa_core_dumped
func libdrmaa_core_dumped(c *C.struct_call, out *C.int, status C.int) {
	answer(c, func() error { return binding.Status(status).CoreDumped((*int32)(out)) })
}

//export libdrmaa_aborted
func libdrmaa_aborted(c *C.struct_call, out *C.int, status C.int) {
	answer(c, func() error { return binding.Status(status).Aborted((*int32)(out)) })
}

//export libdrmaa_signal
func libdrmaa_signal(c *C.struct_call, out *C.char, size C.size_t, status C.int) {
	answer(c, func() error { return binding.Status(status).Signal(buffer(out, size)) })
}

//export libdrmaa_describe_code
func libdrmaa_describe_code(c *C.struct_call, code C.int, out **C.char) {
	answer(c, func() error { return constant(out, binding.DescribeCode(int(code))) })
}

//export libdrmaa_describe_state
func libdrmaa_describe_state(c *C.struct_call, state C.int, out **C.char) {
	answer(c, func() error { return constant(out, binding.DescribeState(int(state))) })
}
