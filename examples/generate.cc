// Continues token ids with a decoder: generate FOLDER ID...

#include <iostream>
#include <string>

#include "sardonyx/sardonyx.h"

int main(int argc, char** argv) {
    if (argc < 3) {
        std::cerr << "usage: generate FOLDER ID...\n";
        return 2;
    }
    try {
        sardonyx::GenerationRequest request;
        request.max_tokens = 32;
        for (int index = 2; index < argc; ++index) {
            request.prompt.push_back(std::stoll(argv[index]));
        }
        const sardonyx::Generator generator(argv[1]);
        sardonyx::Generation generation = generator.start(request);
        while (const auto token = generation.next()) {
            std::cout << token->id << '\n';
        }
    } catch (const std::exception& error) {
        std::cerr << "generate: " << error.what() << '\n';
        return 1;
    }
}
