#pragma once

// PyTorch's tensors on the device "headrace". Each storage's address names a Tensor, and PyTorch
// keeps the shapes and strides. They cross by DLPack's exchange API, so nothing links to PyTorch.

#include "nanobind.hpp"

namespace headrace::python {

/// `tensor_type` is torch.Tensor.
void connect_to_torch(nb::handle tensor_type);

/// Tensors on `device` become PyTorch's on "headrace:index".
void number_for_torch(Device device, int index);

bool is_torch_tensor(nb::handle object);

/// The elements of a tensor of PyTorch's; none if it is on another kind of device.
std::optional<Tensor> elements_of(nb::handle tensor);

/// A tensor of PyTorch's, whose storage is all of x's. x must be dense.
nb::object torch_tensor_of(const Tensor& x);

}  // namespace headrace::python
