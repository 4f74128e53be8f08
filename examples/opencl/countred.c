/* cc countred.c -lOpenCL && OCL_ICD_VENDORS=$(accel icd) ./a.out */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 160, HEIGHT = 120 };

static void check(cl_int code, const char *step) {
    if (code != CL_SUCCESS) {
        fprintf(stderr, "%s failed with %d\n", step, code);
        exit(1);
    }
}

int main(void) {
    static cl_uint frame[WIDTH * HEIGHT];
    cl_uint expected = 0, count;
    for (int i = 0; i < WIDTH * HEIGHT; i++) {
        frame[i] = rand();
        expected += (frame[i] & 0xFF) > 100;
    }

    cl_int code;
    cl_platform_id platform;
    cl_device_id device;
    char name[64];
    check(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CUSTOM, 1, &device, NULL), "finding a device");
    check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL), "asking its name");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    check(code, "creating a context");
    cl_queue_properties profiled[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, profiled, &code);
    check(code, "creating a queue");

    cl_program program =
        clCreateProgramWithBuiltInKernels(context, 1, &device, "pocl.countred", &code);
    check(code, "creating the program");
    cl_kernel kernel = clCreateKernel(program, "pocl.countred", &code);
    check(code, "creating the kernel");
    cl_mem input = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof frame, frame, &code);
    check(code, "creating the input");
    cl_mem output = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof count, NULL, &code);
    check(code, "creating the output");
    check(clSetKernelArg(kernel, 0, sizeof input, &input), "setting the input");
    check(clSetKernelArg(kernel, 1, sizeof output, &output), "setting the output");

    size_t size[] = {WIDTH, HEIGHT};
    cl_event event;
    cl_ulong start, end;
    check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, size, NULL, 0, NULL, &event), "launching");
    check(clEnqueueReadBuffer(queue, output, CL_TRUE, 0, sizeof count, &count, 0, NULL, NULL),
          "reading");
    check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL),
          "profiling");
    check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL),
          "profiling");
    printf("%s: %u red pixels in %lu ns, %s\n", name, count, (unsigned long)(end - start),
           count == expected ? "correct" : "WRONG");

    clReleaseEvent(event);
    clReleaseMemObject(input);
    clReleaseMemObject(output);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return count != expected;
}
