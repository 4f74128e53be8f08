// c++ add.cpp -lOpenCL && OCL_ICD_VENDORS=$(accel icd) ./a.out
#define CL_HPP_TARGET_OPENCL_VERSION 300
#define CL_HPP_ENABLE_EXCEPTIONS
#include <CL/opencl.hpp>
#include <iostream>
#include <numeric>

int main() {
    std::vector<cl_int> a(1000), b(a.size()), sum(a.size());
    std::iota(a.begin(), a.end(), -500);
    std::iota(b.begin(), b.end(), 70000);

    cl::Device device = cl::Device::getDefault();
    cl::Context context = cl::Context::getDefault();
    cl::Program program(context, {device}, "pocl.add.i32");
    program.build();
    cl::KernelFunctor<cl::Buffer, cl::Buffer, cl::Buffer> add(program, "pocl.add.i32");

    cl::Buffer left(a.begin(), a.end(), true), right(b.begin(), b.end(), true);
    cl::Buffer result(CL_MEM_WRITE_ONLY, sum.size() * sizeof(cl_int));
    add(cl::EnqueueArgs(cl::NDRange(sum.size())), left, right, result);
    cl::copy(result, sum.begin(), sum.end());

    size_t wrong = 0;
    for (size_t i = 0; i < sum.size(); i++) wrong += sum[i] != a[i] + b[i];
    std::cout << device.getInfo<CL_DEVICE_NAME>() << ": " << sum.size() << " sums, "
              << (wrong ? "WRONG" : "correct") << "\n";
    return wrong != 0;
}
